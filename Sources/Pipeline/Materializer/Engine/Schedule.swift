import Model
import Primitives
import Store

/// Decides when each needed read is due, and when it is given up. The rows are in the store.
struct Schedule {
    /// A job that has not been answered within this is taken for lost. Most losses are noticed much sooner.
    static let jobTimeout = Duration.minutes(5)
    /// A job that has more to send will most likely bring what is lacking, so such a read waits this long.
    static let graceForOpenJob = Duration.seconds(30)
    /// A thread that is leaving is let go, as incomplete, once each read that it lacks has failed so often.
    static let triesOfLastRead = 7
    /// A reply is read again once its parent has failed so often to list it.
    static let triesBeforeDoubtingReply = 4
    /// `--whole-site` reads each new item again this many sweep intervals after it first did.
    static let lateRereadsAfterSweeps = [4, 48, 720]

    let store: Store
    let ledger: Ledger
    let mode: RunMode

    /// Asks for an item that is not held. If a job is going to bring it anyway, the read only stands by.
    func fetch(_ id: ItemID, reach: ReadJob.Reach, for thread: ItemID?, _ touch: Turn.Touch, in turn: Turn) throws {
        var read = ScheduledRead(id, because: .lacking, since: .distantPast, due: due(id, reach, touch, in: turn))
        read.reach = reach
        read.thread = thread
        read.order = touch.order
        guard var scheduled = try store.scheduledRead(of: id, because: .lacking) else { return try store.save(read) }
        let displaced = thread == nil || thread == scheduled.thread ? nil : scheduled.thread
        scheduled.thread = thread ?? scheduled.thread
        if scheduled.order == nil, scheduled.hasFailed, touch.order != nil {
            // A backfill does not wait out the pipeline's gaps between tries.
            read.order = touch.order
            scheduled = read
        }
        scheduled.order = scheduled.order ?? touch.order
        try store.save(scheduled)
        // Two threads can list one item, and its row wakes only one. The other must not wait for good.
        if let displaced, try store.thread(displaced)?.hasDocument == false, try !store.awaitsReads(thread: displaced) {
            try reread(
                displaced, because: .lacking, after: .milliseconds(500), for: displaced, order: scheduled.order,
                in: turn)
        }
    }

    /// Asks for an item again, by a read that begins after this turn.
    func reread(
        _ id: ItemID, because reason: ScheduledRead.Reason, after delay: Duration = .zero, reach: ReadJob.Reach = .item,
        for thread: ItemID? = nil, order: Order.ID? = nil, in turn: Turn
    ) throws {
        var read = ScheduledRead(id, because: reason, since: turn.stamp, due: turn.time + delay)
        read.reach = reach
        read.thread = thread
        read.order = order
        if let scheduled = try store.scheduledRead(of: id, because: reason) {
            read.due = min(read.due, scheduled.due)
            read.reach = scheduled.reach == .replies ? .replies : reach
            read.thread = thread ?? scheduled.thread
            read.order = order ?? scheduled.order
        }
        try store.save(read)
    }

    /// Counts a try in vain, and sets the next. Returns false if there will be none.
    @discardableResult func postpone(_ read: ScheduledRead, in turn: Turn) throws -> Bool {
        var next = read
        next.tries += 1
        next.isUnderWay = false
        guard next.tries < Self.maxTries(of: read) else {
            try store.remove(read)
            return false
        }
        let maxGap = read.reason == .delayed ? Duration.seconds(20) : .days(1)
        // A single pass gives one round of tries to each. The next start makes them all due again.
        let isOverForNow = mode == .singlePass && next.hasFailed
        let gap =
            next.hasFailed ? Duration.seconds(1 << min(next.tries, 20)) : .milliseconds(250) * (1 << min(next.tries, 6))
        next.due = turn.time + (isOverForNow ? .days(1) : min(gap, maxGap))
        try store.save(next)
        return true
    }

    /// Sets the next of an item's late re-reads, or ends them.
    func scheduleLateReread(of id: ItemID, after done: Int, in turn: Turn) throws {
        guard done < Self.lateRereadsAfterSweeps.count, let interval = ledger.watch?.sweepInterval else {
            return try store.unschedule(id, because: .lateReread)
        }
        let sweeps = Self.lateRereadsAfterSweeps[done] - (done > 0 ? Self.lateRereadsAfterSweeps[done - 1] : 0)
        var read = ScheduledRead(id, because: .lateReread, since: turn.stamp, due: turn.time + interval * sweeps)
        read.tries = done
        try store.save(read)
    }

    /// Sets when a followed thread is next read whole.
    /// - Parameters:
    ///   - root: The thread.
    ///   - isFirst: Each thread then gets its own share of the period, which spreads the sweep evenly.
    ///   - turn: Gives the time.
    func scheduleSweep(of root: ItemID, isFirst: Bool, in turn: Turn) throws {
        let phase = Double(UInt64(root.rawValue) &* 0x9E37_79B9_7F4A_7C15) / Double(UInt64.max)
        let wait = sweepPeriod(of: root).map { isFirst ? $0 * (0.1 + 0.9 * phase) : $0 }
        var read = ScheduledRead(
            root, because: .sweep, since: turn.stamp, due: wait.map { turn.time + $0 } ?? .distantFuture)
        read.reach = .replies
        try store.save(read)
    }

    /// For a producer that has just begun, and so has had every followed thread read.
    func restartSweeps(in turn: Turn) throws {
        for root in try store.followedThreads() { try scheduleSweep(of: root, isFirst: true, in: turn) }
    }

    /// Young threads change most. The site gains about 500 items an hour.
    private func sweepPeriod(of root: ItemID) -> Duration? {
        guard mode == .continuous, let watch = ledger.watch, watch.pollInterval != nil else { return nil }
        switch (ledger.state.newest ?? watch.since).map({ ($0.rawValue - root.rawValue) / 500 }) ?? .max {
        case ..<2: return watch.sweepInterval / 5
        case ..<12: return watch.sweepInterval / 2
        default: return watch.sweepInterval * 0.9  // The read itself must also fall within the interval.
        }
    }

    private func due(_ id: ItemID, _ reach: ReadJob.Reach, _ touch: Turn.Touch, in turn: Turn) -> WallTime {
        // A backfill goes from its highest ID down. What lies ahead of it waits for the range to be read: it is
        // either in the range, or an ancestor whose replies are.
        if !touch.isLive, let ahead = ledger[order: touch.order]?.remaining.ranges.last, id.rawValue <= ahead.upperBound
        {
            return .distantFuture
        }
        if touch.isMidJob { return turn.time + Self.graceForOpenJob }
        if mode == .continuous, let poll = ledger.watch?.pollInterval, id > ledger.state.newest ?? id {
            return turn.time + poll + .seconds(2)
        }
        if ledger.siteWants(id), id <= ledger.state.newest ?? id { return turn.time + Self.graceForOpenJob }
        // Ancestors go first.
        return reach == .story ? .distantPast : turn.time
    }

    private static func maxTries(of read: ScheduledRead) -> Int {
        switch read.reason {
        // The gaps double up to a day, so these take about five days.
        case .lacking: 20
        // One that has not listed its reply after eight minutes most likely never will. Nor will it mend the past.
        case .silentParent: read.order == nil ? 8 : 1
        case .doubted: 8
        // An author can delay a comment by ten minutes.
        case .delayed: 40
        case .sweep, .lateReread: .max
        }
    }
}

extension ScheduledRead {
    /// If nothing comes of it, it is due again once its job is taken for lost.
    mutating func begin(in turn: Turn) {
        isUnderWay = true
        due = turn.time + Schedule.jobTimeout
    }
}
