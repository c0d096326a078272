import JSON
import Model
import Primitives
import SQLite
import Wire

/// A row of the schedule: an item that is to be read, when, and why.
package struct ScheduledRead: Equatable {
    /// The numbers are stored.
    package enum Reason: Int, CaseIterable, Sendable {
        /// The store lacks it, or its last read failed. A thread's first and last reads are such too.
        case lacking = 1
        /// The held copy may be wrong.
        case doubted = 2
        /// It is not listing an item that names it as its parent.
        case silentParent = 3
        /// It is `[delayed]`, and nothing may announce its text.
        case delayed = 4
        /// It is the root of a followed thread.
        case sweep = 5
        /// `--whole-site` reads each new item three more times.
        case lateReread = 6
    }

    package let id: ItemID
    package let reason: Reason
    package var reach = ReadJob.Reach.item
    /// The thread that waits for it.
    package var thread: ItemID?
    /// The backfill that waits for it.
    package var order: Order.ID?
    /// Only a read with a later stamp answers it.
    package var since: Stamp
    /// By the retention clock. While a job is out for it, this is when that job is taken for lost.
    package var due: WallTime
    package var tries = 0
    /// It has failed for long enough that nothing waits for it any more. It is still tried.
    package var hasFailed = false
    /// A job is out for it, or its failure is being judged.
    package var isUnderWay = false

    /// Other jobs may read its item meanwhile. Were those counted as tries, a busy item would use all up within seconds.
    package var isBetweenTries: Bool { hasFailed && !isUnderWay }

    package init(_ id: ItemID, because reason: Reason, since: Stamp, due: WallTime) {
        self.id = id
        self.reason = reason
        self.since = since
        self.due = due
    }
}

extension Store {
    private static let selectReads =
        "SELECT schedule.id, reason, reach, thread, backfill, since, due, tries, has_failed, is_under_way FROM"
    /// The reasons that are worked off, as against those that come round by the calendar.
    private static let isOwed = "reason < \(ScheduledRead.Reason.sweep.rawValue)"

    package func scheduledReads(of ids: [ItemID]) throws -> [ScheduledRead] {
        try reads("json_each(?) CROSS JOIN schedule ON schedule.id = value", ids.map(\.rawValue).jsonText)
    }

    package func scheduledRead(of id: ItemID, because reason: ScheduledRead.Reason) throws -> ScheduledRead? {
        try reads("schedule WHERE id = ? AND reason = ?", id, reason.rawValue).first
    }

    /// Those that have waited longest, either of backfills or of the rest.
    package func dueReads(ofBackfills: Bool, by time: WallTime, limit: Int) throws -> [ScheduledRead] {
        try reads(
            "schedule WHERE (backfill IS NULL) = ? AND due <= ? ORDER BY due LIMIT ?", !ofBackfills, time.microseconds,
            limit)
    }

    package func nextDue(ofBackfills: Bool) throws -> WallTime? {
        let sql = "SELECT due FROM schedule WHERE (backfill IS NULL) = ? ORDER BY due LIMIT 1"
        return try database.first(sql, !ofBackfills) { WallTime(microseconds: $0.int(0)) }
    }

    /// Whether the thread's first document must wait.
    package func awaitsReads(thread: ItemID) throws -> Bool {
        try database.hasRow(
            "SELECT 1 FROM schedule WHERE thread = ? AND has_failed = 0 AND reason = ?", thread,
            ScheduledRead.Reason.lacking.rawValue)
    }

    /// Whether the thread lacks a read that has been tried fewer times than this.
    package func lacksReads(thread: ItemID, triedFewerThan tries: Int) throws -> Bool {
        try database.hasRow(
            "SELECT 1 FROM schedule WHERE thread = ? AND tries < ? AND reason = ?", thread, tries,
            ScheduledRead.Reason.lacking.rawValue)
    }

    package func awaitsReads(order: Order.ID, reach: ReadJob.Reach? = nil) throws -> Bool {
        guard let reach else { return try database.hasRow("SELECT 1 FROM schedule WHERE backfill = ?", order) }
        return try database.hasRow("SELECT 1 FROM schedule WHERE backfill = ? AND reach = ?", order, reach.rawValue)
    }

    /// Whether a single pass must go on: something is due by this time, or has yet to be given its tries.
    package func owesReads(by time: WallTime) throws -> Bool {
        try nextDue(ofBackfills: false) ?? .distantFuture <= time
            || database.hasRow("SELECT 1 FROM schedule WHERE \(Self.isOwed) AND has_failed = 0 AND backfill IS NULL")
    }

    /// Those of which ``awaitsReads(thread:)`` is true.
    package func threadsAwaitingReads() throws -> [ItemID] {
        try ids(
            "SELECT DISTINCT thread FROM schedule WHERE thread NOT NULL AND has_failed = 0 AND reason = ?",
            ScheduledRead.Reason.lacking.rawValue)
    }

    /// How many items have failed or are delayed, and are being tried again.
    package func retryCount() throws -> Int {
        let sql = "SELECT count(*) FROM schedule WHERE backfill IS NULL AND \(Self.isOwed) AND tries > 0"
        return try database.first(sql) { $0.int(0) } ?? 0
    }

    package func save(_ read: ScheduledRead) throws {
        try database.run(
            "INSERT OR REPLACE INTO schedule VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", read.id, read.reason.rawValue,
            read.reach.rawValue, read.thread, read.order, read.since.microseconds, read.due.microseconds, read.tries,
            read.hasFailed, read.isUnderWay)
    }

    package func remove(_ read: ScheduledRead) throws { try unschedule(read.id, because: read.reason) }

    package func unschedule(_ id: ItemID, because reason: ScheduledRead.Reason) throws {
        try database.run("DELETE FROM schedule WHERE id = ? AND reason = ?", id, reason.rawValue)
    }

    /// For a thread that expires.
    package func unschedule(thread: ItemID) throws {
        try database.run("DELETE FROM schedule WHERE thread = ?", thread)
        try database.run("DELETE FROM schedule WHERE id IN (SELECT id FROM items WHERE thread = ?)", thread)
    }

    /// Passes what a backfill has scheduled to another, or with nil to the pipeline.
    /// - Parameters:
    ///   - order: The one that ends.
    ///   - heir: Who goes on with it.
    ///   - isCancelled: If so, only the reads for threads that it has begun are kept.
    package func handOverReads(of order: Order.ID, to heir: Order.ID?, isCancelled: Bool) throws {
        if isCancelled { try database.run("DELETE FROM schedule WHERE backfill = ? AND thread IS NULL", order) }
        try releaseParkedReads(of: order)
        try database.run("UPDATE schedule SET backfill = ? WHERE backfill = ?", heir, order)
    }

    /// Gives a backfill those of the pipeline's reads that the thread's first document waits for.
    package func handOverReads(ofThread thread: ItemID, to order: Order.ID) throws {
        try database.run(
            """
            UPDATE schedule INDEXED BY reads_of_threads SET backfill = ?
            WHERE thread = ? AND has_failed = 0 AND backfill IS NULL AND reason = ?
            """, order, thread, ScheduledRead.Reason.lacking.rawValue)
    }

    /// Makes every owed read due, for when jobs may have been lost or the clock may have been set back.
    /// - Parameter stamp: If given, a crawl that began before it no longer answers for all the replies.
    package func hastenReads(distrustingCrawlsBefore stamp: Stamp? = nil) throws {
        try database.run(
            "UPDATE schedule SET due = 0 WHERE \(Self.isOwed) AND due != ?", WallTime.distantFuture.microseconds)
        guard let stamp else { return }
        try database.run(
            "UPDATE schedule SET since = ? WHERE reason = ? AND reach = ?", stamp.microseconds,
            ScheduledRead.Reason.lacking.rawValue, ReadJob.Reach.replies.rawValue)
    }

    /// Makes due the reads that waited for a backfill's range to be read.
    package func releaseParkedReads(of order: Order.ID) throws {
        try database.run(
            "UPDATE schedule SET due = (reach != ?) WHERE backfill = ? AND due = ?", ReadJob.Reach.story.rawValue,
            order,
            WallTime.distantFuture.microseconds)
    }

    private func reads(_ source: String, _ arguments: any Bindable...) throws -> [ScheduledRead] {
        try database.rows("\(Self.selectReads) \(source)", arguments: arguments) { row in
            guard let reason = ScheduledRead.Reason(rawValue: row.int(1)),
                let reach = ReadJob.Reach(rawValue: row.int(2))
            else { throw WireError.malformed("a scheduled read has no reason or no reach") }
            var read = ScheduledRead(
                try row.itemID(0), because: reason, since: Stamp(microseconds: row.int(5)),
                due: WallTime(microseconds: row.int(6)))
            read.reach = reach
            read.thread = ItemID(row.int(3))
            read.order = row.optionalInt(4)
            read.tries = row.int(7)
            read.hasFailed = row.bool(8)
            read.isUnderWay = row.bool(9)
            return read
        }
    }
}
