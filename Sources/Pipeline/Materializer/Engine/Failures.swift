import Model
import Primitives
import Store

/// Decides whether a read that failed was the item's fault or the site's, by then reading items that are known to be good.
///
/// So hundreds of bad IDs in a row are no outage, and an outage makes no item unreadable.
final class Failures {
    static let probeIDs = 2
    /// How often the site is probed while it gives no items.
    static let probeInterval = Duration.seconds(1)
    static let probeTimeout = Duration.seconds(30)
    /// After so many failures of a brief read, or of a backfill's, the item is called missing.
    static let triesBeforeMissing = (brief: 3, backfill: 2)
    private static let maxKnownGood = 16

    private struct Suspect {
        let id: ItemID
        let reason: String
        let wasAsked: Bool
        let wasPatient: Bool
        /// Of the turn that heard of it.
        let stamp: Stamp
    }

    private enum Site {
        /// Goes to `down` if a probe fails.
        case well
        /// Goes to `well` when one succeeds.
        case down(reason: String, nextProbe: Instant)
    }

    private let store: Store
    private let items: ItemCache
    private let schedule: Schedule
    private let ledger: Ledger
    private var site = Site.well
    /// The failures that wait for a probe, and those that the probe which is out will judge.
    private var unjudged: [Suspect] = []
    private var probe: (job: ReadJob, since: Stamp, at: Instant, judges: [Suspect])?
    private var knownGood: [ItemID]
    private var probesIssued = 0
    private(set) var holes = HoleMeter()

    init(store: Store, items: ItemCache, schedule: Schedule, ledger: Ledger) throws {
        self.store = store
        self.items = items
        self.schedule = schedule
        self.ledger = ledger
        knownGood = try store.readableItems(limit: Self.maxKnownGood)
    }

    /// Why no item can be read, if none can.
    var outage: String? { if case .down(let reason, _) = site { reason } else { nil } }
    var isJudging: Bool { !unjudged.isEmpty || probe != nil }

    var nextDue: Instant {
        if let probe { return probe.at + Self.probeTimeout }
        if case .down(_, let nextProbe) = site { return nextProbe }
        return unjudged.isEmpty ? .distantFuture : .distantPast
    }

    /// Puts a failed read in the schedule, where it waits for its verdict.
    /// - Parameters:
    ///   - read: It found no item.
    ///   - job: What it was part of.
    ///   - order: The backfill that it was for.
    ///   - isWanted: Whether the item would have been kept.
    ///   - waiting: What the schedule has for it.
    ///   - turn: The transaction.
    func suspect(
        _ read: ItemRead, of job: ReadJob, order: Order.ID?, isWanted: Bool, _ waiting: [ScheduledRead], in turn: Turn
    ) throws {
        var owed = waiting.filter { $0.reason != .sweep }
        let thread = try store.thread(read.id)?.root ?? items[read.id].placement?.thread
        let isLacking = try job.reach == .replies || order != nil || !items[read.id].isHeld
        let needsOwnRow = isLacking ? !owed.contains { $0.reason == .lacking } : owed.isEmpty
        if isWanted, needsOwnRow {
            var retry = ScheduledRead(read.id, because: .lacking, since: turn.stamp, due: turn.time)
            retry.reach = job.reach
            retry.thread = thread
            retry.order = order
            owed.append(retry)
        } else if owed.isEmpty, job.isForNewItems || job.isCatchUp, isWorthRetrying(new: read.id) {
            // It may turn out to be a reply to a held item. Nothing waits for it.
            var retry = ScheduledRead(read.id, because: .doubted, since: turn.stamp, due: turn.time)
            retry.reach = .parent
            retry.hasFailed = true
            retry.isUnderWay = true
            owed.append(retry)
        }
        guard !owed.isEmpty else { return }
        for var retry in owed {
            if retry.reason == .lacking { retry.order = retry.order ?? order }
            // A crawl that fails is owed whole, although a lesser read of the item was waiting.
            if retry.reason == .lacking, job.reach == .replies {
                retry.reach = .replies
                retry.thread = retry.thread ?? thread
            }
            retry.since = turn.stamp
            if !retry.isBetweenTries || order != nil { retry.begin(in: turn) }
            try store.save(retry)
        }
        switch read.outcome {
        case .found: preconditionFailure("Only a failed read is suspect")
        case .failed(let reason), .notAsked(let reason):
            let wasAsked = read.outcome == .failed(reason: reason)
            unjudged.append(
                Suspect(
                    id: read.id, reason: reason, wasAsked: wasAsked, wasPatient: job.priority.isPatient,
                    stamp: turn.stamp))
        }
    }

    /// A single pass does not wait for those that were posted before the pipeline first watched the site.
    private func isWorthRetrying(new id: ItemID) -> Bool {
        schedule.mode == .continuous || ledger.isPostedSinceStart(id)
    }

    /// Takes note of any answer. Returns whether it is the probe's, whose own failures are not suspect.
    func hear(_ batch: ReadBatch, issuedAt: Stamp, in turn: Turn) throws -> Bool {
        if batch.job.order != nil || ledger.isWholeSite { holes.count(reads: batch.reads.count, at: turn.now.instant) }
        let good = batch.reads.suffix(Self.probeIDs * 2).filter { $0.item != nil }.map(\.id)
        knownGood = (good + knownGood).withoutRepeats().prefix(Self.maxKnownGood).map { $0 }
        guard let probe, batch.job == probe.job, issuedAt > probe.since else { return false }
        self.probe = nil
        guard good.isEmpty else {
            site = .well
            for suspect in probe.judges { try convict(suspect, in: turn) }
            return true
        }
        if case .failed(let reason) = batch.reads.first?.outcome {
            site = .down(reason: reason, nextProbe: turn.now.instant + Self.probeInterval)
        } else {
            site = .down(
                reason: outage ?? probe.judges.first?.reason ?? "", nextProbe: turn.now.instant + Self.probeInterval)
        }
        for suspect in probe.judges { try acquit(suspect, in: turn) }
        return true
    }

    /// The probe that is due, if one is.
    func takeProbe(in turn: Turn) -> ReadJob? {
        guard turn.now.instant >= nextDue else { return nil }
        probesIssued += 1
        let candidates = knownGood.isEmpty ? likelyGood : knownGood
        let ids = (0..<Self.probeIDs).map { candidates[(probesIssued * Self.probeIDs + $0) % candidates.count] }
        // It is as patient as a repair, so that a single lost request is not taken for an outage.
        let job = ReadJob(ids.withoutRepeats(), reach: .item, priority: .repair)
        probe = (job, turn.stamp, turn.now.instant, (probe?.judges ?? []) + unjudged)
        unjudged = []
        return job
    }

    /// For when jobs may have been lost.
    func probeAgain() {
        unjudged += probe?.judges ?? []
        probe = nil
    }

    /// For a store that has read nothing yet: the site's newest items, and its first.
    private var likelyGood: [ItemID] {
        let newest = ledger.state.orders.last?.backfill?.newest ?? ledger.watch?.since
        let recent = (0..<Self.maxKnownGood).compactMap { back in newest.flatMap { ItemID($0.rawValue - back) } }
        return recent + [ItemID(1)].compactMap { $0 }
    }

    /// The failure counts for nothing, and the read is due as soon as the site is well.
    private func acquit(_ suspect: Suspect, in turn: Turn) throws {
        for var read in try store.scheduledReads(of: [suspect.id]) where read.reason != .sweep {
            read.due = turn.time
            try store.save(read)
        }
    }

    private func convict(_ suspect: Suspect, in turn: Turn) throws {
        let wasReadSince = try items[suspect.id].isHeld && items[suspect.id].readAt > suspect.stamp
        guard suspect.wasAsked, !wasReadSince else { return try acquit(suspect, in: turn) }
        for var read in try store.scheduledReads(of: [suspect.id]) where !read.isBetweenTries {
            switch read.reason {
            case .sweep: continue
            case .lateReread: try schedule.scheduleLateReread(of: read.id, after: read.tries + 1, in: turn)
            case .lacking, .doubted, .silentParent, .delayed:
                let tries = read.order == nil ? Self.triesBeforeMissing.brief : Self.triesBeforeMissing.backfill
                let isNews = !read.hasFailed
                if read.tries + 1 >= tries || (suspect.wasPatient && read.order == nil) { read.hasFailed = true }
                if read.hasFailed, read.reason == .lacking || read.order != nil {
                    try record(suspect, of: read, isNews: isNews, in: turn)
                }
                if read.hasFailed, read.order != nil {
                    guard try concernsPipeline(read) else {
                        try store.remove(read)
                        continue
                    }
                    read.order = nil
                }
                try schedule.postpone(read, in: turn)
            }
        }
    }

    /// Whether the pipeline goes on trying a read that a backfill has given up on.
    private func concernsPipeline(_ read: ScheduledRead) throws -> Bool {
        let root = try read.thread ?? items[read.id].placement?.thread
        return try ledger.isRecent(read.id) || root.flatMap(store.thread)?.life.isFollowed == true
    }

    /// Says that the item could not be read: in its row, in its thread, and to whoever is waiting.
    private func record(_ suspect: Suspect, of read: ScheduledRead, isNews: Bool, in turn: Turn) throws {
        let row = try items[suspect.id]
        let root = read.thread ?? row.placement?.thread
        let life = try root.flatMap(store.thread)?.life
        // A held item keeps its last good copy. That is a gap only once nothing will soon mend it.
        let isGivenUp = read.order != nil || (life != .followed && read.tries + 1 >= Schedule.triesOfLastRead)
        if !row.isHeld || isGivenUp { items.setFailure(suspect.reason, of: row, at: turn.stamp) }
        turn.touch(root, Turn.Touch(isLive: read.order == nil, order: read.order))
        if read.order != nil || (ledger.isWholeSite && isNews) { holes.countHole() }
        if let order = read.order {
            ledger.countFailure(for: order)
            return ledger.cover(read.id, for: order)
        }
        guard life?.isFollowed == true || ledger.isWholeSite else { return }
        let place = root.map { $0 == read.id ? "Story \($0)" : "In thread \($0), item \(read.id)" } ?? "Item \(read.id)"
        let problem = "\(place) could not be read: \(suspect.reason)."
        turn.reports.append(.progress(.problem(problem)))
        if isNews { turn.log(.warning, problem, root.map { ["thread_id": $0.rawValue] } ?? [:]) }
    }
}
