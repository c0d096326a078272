import Model
import Primitives
import Store

/// Makes jobs of what the schedule and the ledger say is due, with only so many unanswered at a time.
final class Dispatcher {
    /// Enough for every fetcher to have its next job at hand.
    static let maxOpenJobs = (repairs: 64, crawls: 256, catchUps: 8, backfills: 48)
    /// Catching up is paced, in IDs a second.
    static let catchUpRate = 1000
    /// A few new IDs that seem to have been missed may be in a job that is merely slow.
    static let graceForNews = Duration.seconds(2)
    /// Under a rate, a job is at most this part of a second's requests, since a fetcher makes them all at once.
    static let jobsPerSecond = 5
    /// A backfill looks through at most so many IDs in one turn.
    static let maxScannedPerTurn = 10_000
    private static let maxReadsPerTurn = 4000

    private enum Lane { case repairs, crawls, catchUps, backfills }

    private struct OpenJob {
        let lane: Lane
        let since: Stamp
        /// When it was issued, or last had a part of its answer.
        var heardAt: Instant
        /// The part of a range that is done once it is answered.
        var span = IDRanges()
        /// What it was charged against its backfill's rate, less the reads that have come.
        var unusedReads = 0
        var failed: [ItemID] = []
        /// Its IDs that no part of its answer has had yet.
        var unanswered: Set<ItemID>
    }

    private let store: Store
    private let schedule: Schedule
    private let ledger: Ledger
    private let threads: ThreadLives
    private var open: [ReadJob: OpenJob] = [:]
    private var jobs: [ReadJob] = []
    private var lastProgress = Instant.distantPast
    private var catchUpAllowedAt: Instant?
    private var backfillAllowedAt = Instant.distantPast
    private(set) var nextDue = Instant.distantPast
    /// When a sweep last had to wait for those before it.
    private(set) var outrunAt = Instant.distantPast

    init(store: Store, schedule: Schedule, ledger: Ledger, threads: ThreadLives) {
        self.store = store
        self.schedule = schedule
        self.ledger = ledger
        self.threads = threads
    }

    var hasOpenJobs: Bool { !open.isEmpty }

    /// For how long jobs have been out with none answered.
    func silence(at now: Instant) -> Duration { open.isEmpty ? .zero : now - lastProgress }

    /// For when jobs may have been lost.
    func forgetOpenJobs() {
        open = [:]
        nextDue = .distantPast
    }

    func checkSoon() { nextDue = .distantPast }

    func hear(_ batch: ReadBatch, issuedAt: Stamp, in turn: Turn) throws {
        guard var job = open[batch.job], issuedAt > job.since else { return }
        lastProgress = turn.now.instant
        job.heardAt = turn.now.instant
        job.unusedReads -= batch.reads.count
        job.unanswered.subtract(batch.reads.lazy.map(\.id))
        job.failed += batch.reads.filter { $0.item == nil }.map(\.id)
        // A crawl that waited for reads that failed says nothing of how much the fetchers can do.
        if !job.failed.isEmpty { outrunAt = .distantPast }
        open[batch.job] = batch.isLast ? nil : job
        guard batch.isLast, let order = batch.job.order else { return }
        if let rate = ledger[order: order]?.backfill?.rate {
            backfillAllowedAt = backfillAllowedAt - .seconds(max(0, job.unusedReads)) / rate
        }
        // The IDs of a part that was lost are looked through again.
        try finish(job.span.subtracting(IDRanges(ids: Array(job.unanswered))), of: order, failed: job.failed)
    }

    /// - Parameters:
    ///   - servesPipeline: False if only backfills are to be read for.
    ///   - backfills: Those that may go on.
    ///   - turn: The transaction.
    func takeJobs(servesPipeline: Bool, backfills: [Order.ID], in turn: Turn) throws -> [ReadJob] {
        let now = turn.now.instant
        open = open.filter { now - $0.value.heardAt < Schedule.jobTimeout }
        if open.isEmpty { lastProgress = now }
        nextDue = (open.values.map(\.heardAt).min() ?? now) + Schedule.jobTimeout
        if servesPipeline {
            try issueScheduledReads(in: turn)
            issueCatchUps(in: turn)
        }
        if !backfills.isEmpty { try issueBackfills(backfills, in: turn) }
        defer { jobs = [] }
        return jobs
    }

    // MARK: The pipeline's reads

    private func issueScheduledReads(in turn: Turn) throws {
        guard count(.repairs) < Self.maxOpenJobs.repairs else { return }
        var repairs: [ScheduledRead] = []
        var rereads: [ItemID] = []
        for var read in try store.dueReads(ofBackfills: false, by: turn.time, limit: Self.maxReadsPerTurn) {
            read.begin(in: turn)
            if read.reason == .sweep || (read.thread == read.id && read.reach == .replies) {
                try issueCrawl(for: read, in: turn)
                continue
            }
            if read.reason != .lateReread {
                repairs.append(read)
            } else if ledger.isWholeSite {
                rereads.append(read.id)
            } else {
                read.isUnderWay = false
                read.due = turn.time + .days(1)
            }
            try store.save(read)
        }
        for reach in ReadJob.Reach.allCases {
            let ids = repairs.filter { $0.reach == reach }.map(\.id).withoutRepeats()
            for job in ReadJob.jobs(for: ids, reach: reach, priority: .repair) { issue(job, in: .repairs, turn) }
        }
        for job in ReadJob.jobs(for: rereads, reach: .item, priority: .sweep) { issue(job, in: .repairs, turn) }
        if let due = try store.nextDue(ofBackfills: false) { wake(at: due, in: turn) }
    }

    private func issueCrawl(for read: ScheduledRead, in turn: Turn) throws {
        var read = read
        let job = ReadJob([read.id], reach: .replies, priority: .sweep)
        guard open[job] == nil, count(.crawls) < Self.maxOpenJobs.crawls else {
            if read.reason == .sweep { outrunAt = turn.now.instant }
            read.due = turn.time + .seconds(1)
            return try store.save(read)
        }
        guard read.reason == .sweep else {
            try store.save(read)
            return issue(job, in: .crawls, turn)
        }
        try schedule.scheduleSweep(of: read.id, isFirst: false, in: turn)
        let isBeingRead = try store.scheduledRead(of: read.id, because: .lacking)?.hasFailed == false
        if !isBeingRead { issue(job, in: .crawls, turn) }
    }

    /// Newest first, so that replies arrive before their stories, and a thread is usually written once.
    private func issueCatchUps(in turn: Turn) {
        let now = turn.now.instant
        var missed = ledger.missedNewIDs.subtracting(spans(in: .catchUps))
        guard !missed.isEmpty else {
            catchUpAllowedAt = count(.catchUps) == 0 ? nil : catchUpAllowedAt
            return
        }
        let mayBeOnTheirWay = schedule.mode == .continuous && missed.count <= Self.catchUpRate
        var allowedAt = catchUpAllowedAt ?? now + (mayBeOnTheirWay ? Self.graceForNews : .zero)
        while now >= allowedAt, !missed.isEmpty, count(.catchUps) < Self.maxOpenJobs.catchUps {
            let span = missed.highest(ReadJob.maxIDs)
            missed = missed.subtracting(span)
            issue(ReadJob(span.descending, reach: .item, priority: .background), in: .catchUps, covering: span, turn)
            allowedAt = max(allowedAt, now) + .seconds(span.count) / Self.catchUpRate
        }
        catchUpAllowedAt = allowedAt
        if allowedAt > now { nextDue = min(nextDue, allowedAt) }
    }

    // MARK: Backfills

    /// What threads lack goes first, and then each range from its highest ID down.
    private func issueBackfills(_ orders: [Order.ID], in turn: Turn) throws {
        let now = turn.now.instant
        let rate = ledger[order: orders.last]?.backfill?.rate
        let size = min(ReadJob.maxIDs, rate.map { max(1, $0 / Self.jobsPerSecond) } ?? .max)
        var scannable = try store.unsettledThreads(after: 0, limit: 1).isEmpty ? Self.maxScannedPerTurn : 0
        var turns = orders
        while now >= backfillAllowedAt, count(.backfills) < Self.maxOpenJobs.backfills {
            var next = try scheduledJob(of: size, isPaced: rate != nil, in: turn).map { ($0, IDRanges()) }
            while next == nil, scannable > 0, let order = turns.popLast() {
                next = try rangeJob(of: size, for: order, scannable: &scannable, in: turn)
                if next != nil { turns.insert(order, at: 0) }
            }
            guard let (job, span) = next else { break }
            issue(job, in: .backfills, covering: span, turn)
            guard let rate else { continue }
            let charge = job.reach == .item ? job.ids.count : job.maxReads
            open[job]?.unusedReads = charge
            // A timer that fires a little late costs no requests, but a long pause earns none.
            backfillAllowedAt = max(backfillAllowedAt, now - .milliseconds(20)) + .seconds(charge) / rate
        }
        guard count(.backfills) < Self.maxOpenJobs.backfills else { return }
        if now < backfillAllowedAt || scannable <= 0 {
            nextDue = min(nextDue, backfillAllowedAt)
        } else if let due = try store.nextDue(ofBackfills: true) {
            // One that is due and was not taken waits for an answer, which wakes the materializer anyway.
            wake(at: due > turn.time ? due : turn.time + .milliseconds(250), in: turn)
        }
    }

    private func scheduledJob(of size: Int, isPaced: Bool, in turn: Turn) throws -> ReadJob? {
        let due = try store.dueReads(ofBackfills: true, by: turn.time, limit: size)
        // A crawl would read again the replies that a climb is about to join to the thread.
        var isClimbing: [Order.ID: Bool] = [:]
        for order in Set(due.compactMap(\.order)) {
            // With nothing else under way, the climb may be waiting behind these very crawls.
            let isMoving = count(.backfills) > 0 || ledger[order: order]?.remaining.isEmpty == false
            isClimbing[order] = try isMoving && store.awaitsReads(order: order, reach: .story)
        }
        guard let first = due.first(where: { $0.reach != .replies || isClimbing[$0.order ?? 0] != true }) else {
            return nil
        }
        let seeds = first.reach == .item || !isPaced ? size : max(1, size / 4)
        let reads = due.filter { $0.order == first.order && $0.reach == first.reach }.prefix(seeds)
        for var read in reads {
            read.begin(in: turn)
            try store.save(read)
        }
        var job = ReadJob(reads.map(\.id).withoutRepeats(), reach: first.reach, priority: .background)
        job.order = first.order
        if isPaced { job.maxReads = size }
        return job
    }

    /// Looks through the top of what is left of a range, until it has found enough IDs that must be read.
    private func rangeJob(of size: Int, for id: Order.ID, scannable: inout Int, in turn: Turn) throws -> (
        ReadJob, IDRanges
    )? {
        guard let order = ledger[order: id] else { return nil }
        var unscanned = order.remaining.subtracting(spans(in: .backfills))
        var span = IDRanges()
        var needed: [ItemID] = []
        while needed.count <= size / 2, scannable > 0, !unscanned.isEmpty {
            let next = unscanned.highest(size - needed.count)
            unscanned = unscanned.subtracting(next)
            span.formUnion(next)
            scannable -= next.count
            needed += try unheldIDs(in: next, for: order, in: turn)
        }
        guard !needed.isEmpty else {
            try finish(span, of: id, failed: [])
            return nil
        }
        var job = ReadJob(needed, reach: .item, priority: .background)
        job.order = id
        return (job, span)
    }

    /// An item that is held is left to its thread, which schedules what the backfill must read of it.
    private func unheldIDs(in span: IDRanges, for order: OpenOrder, in turn: Turn) throws -> [ItemID] {
        let summaries = try span.ranges.flatMap(store.summaries)
        let touch = Turn.Touch(order: order.order.id)
        for root in Set(summaries.compactMap { $0.flags.contains(.story) ? $0.id : $0.thread }).sorted() {
            try threads.archive(root, for: order, in: turn)
        }
        let orphans = summaries.filter { $0.thread == nil && !$0.flags.contains(.story) }
        for parent in Set(orphans.compactMap(\.parent)).sorted() { try threads.seekAncestor(parent, touch, in: turn) }
        let skipped = order.backfill?.readsAgain == true ? summaries.filter { $0.thread != nil } : summaries
        return span.subtracting(IDRanges(ids: skipped.map(\.id))).descending
    }

    private func finish(_ span: IDRanges, of id: Order.ID, failed: [ItemID]) throws {
        guard var order = ledger[order: id], !span.isEmpty else { return }
        order.remaining = order.remaining.subtracting(span)
        ledger[order: id] = order
        ledger.state.covered.formUnion(span.subtracting(IDRanges(ids: failed)))
        if order.remaining.isEmpty { try store.releaseParkedReads(of: id) }
    }

    // MARK: Open jobs

    private func issue(_ job: ReadJob, in lane: Lane, covering span: IDRanges = IDRanges(), _ turn: Turn) {
        open[job] = OpenJob(
            lane: lane, since: turn.stamp, heardAt: turn.now.instant, span: span,
            unanswered: span.isEmpty ? [] : Set(job.ids))
        jobs.append(job)
    }

    private func count(_ lane: Lane) -> Int { open.values.count { $0.lane == lane } }

    private func spans(in lane: Lane) -> IDRanges {
        IDRanges(open.values.filter { $0.lane == lane }.flatMap(\.span.ranges))
    }

    private func wake(at due: WallTime, in turn: Turn) {
        nextDue = min(nextDue, turn.now.instant + (min(due, turn.time + .hours(1)) - turn.time))
    }
}
