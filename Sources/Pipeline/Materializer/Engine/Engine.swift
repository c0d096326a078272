import DocumentFormat
import Model
import Primitives
import Store

/// All that the materializer does within a transaction, in the order in which one turn does it.
final class Engine {
    /// After an import, threads of about so many items are made in one turn.
    static let itemsSettledPerTurn = 10_000

    let items: ItemCache
    let ledger: Ledger
    let threads: ThreadLives
    let failures: Failures
    let dispatcher: Dispatcher
    let orders: Orders
    let events: EventQueue
    let settler: ThreadSettler
    let sources: SourceDocuments
    let retention: Retention
    private(set) var summaries: Summaries
    /// Whether an import may have left threads to be made.
    private(set) var mayHaveUnsettled: Bool
    private let store: Store
    private let purpose: MaterializerSettings.Purpose
    private let schedule: Schedule
    private let merge: Merge
    private let answers: Answers
    private let reviser: DocumentReviser
    private let ranks: RankRecorder

    init(store: Store, disk: any Disk, settings: MaterializerSettings, at now: Instant) throws {
        self.store = store
        purpose = settings.purpose
        items = ItemCache(store: store)
        ledger = try Ledger(store: store)
        schedule = Schedule(store: store, ledger: ledger, mode: purpose == .orders ? .continuous : settings.mode)
        merge = try Merge(store: store, items: items, schedule: schedule)
        threads = try ThreadLives(store: store, items: items, schedule: schedule, ledger: ledger, disk: disk)
        failures = try Failures(store: store, items: items, schedule: schedule, ledger: ledger)
        answers = Answers(
            store: store, items: items, merge: merge, schedule: schedule, ledger: ledger, threads: threads,
            failures: failures)
        dispatcher = Dispatcher(store: store, schedule: schedule, ledger: ledger, threads: threads)
        orders = Orders(
            store: store, items: items, merge: merge, ledger: ledger, threads: threads, purpose: purpose, at: now)
        reviser = DocumentReviser(store: store, items: items, schedule: schedule, disk: disk)
        ranks = try RankRecorder(store: store, items: items)
        events = EventQueue(store: store)
        settler = ThreadSettler(
            store: store, items: items, schedule: schedule, ledger: ledger, threads: threads, reviser: reviser,
            ranks: ranks,
            events: events)
        sources = SourceDocuments(store: store, items: items, merge: merge, reviser: reviser, ranks: ranks)
        retention = Retention(
            store: store, items: items, ledger: ledger, threads: threads, reviser: reviser, sources: sources,
            events: events, period: settings.retain)
        summaries = Summaries(store: store, sources: sources)
        mayHaveUnsettled = try !store.unsettledThreads(after: 0, limit: 1).isEmpty
    }

    /// When it needs a turn, even if nothing arrives.
    func nextDue(after now: Instant) -> Instant {
        guard !orders.hasWork, !mayHaveUnsettled || orders.isImporting(at: now) else { return .distantPast }
        return min(summaries.nextDue, failures.nextDue, failures.outage == nil ? dispatcher.nextDue : .distantFuture)
    }

    /// Whether a single pass must go on for reads that the producer knows nothing of.
    func owesReads(at time: WallTime) throws -> Bool {
        guard failures.outage == nil else { return false }
        return try dispatcher.hasOpenJobs || failures.isJudging || !ledger.missedNewIDs.isEmpty
            || store.owesReads(by: time)
    }

    /// The jobs that were out may have been lost, and the clock may have been set back.
    func start(in turn: Turn) throws {
        merge.isRestored = try store.number(.restoredFloor) != nil
        try store.hastenReads()
        if purpose != .orders { try schedule.restartSweeps(in: turn) }
    }

    /// For when the broker has dropped records that were still unread.
    func recoverFromGap(in turn: Turn) throws {
        try store.hastenReads(distrustingCrawlsBefore: turn.stamp)
        dispatcher.forgetOpenJobs()
        failures.probeAgain()
    }

    func take(_ control: Control, in turn: Turn) throws {
        switch control.fact {
        case .listing:
            guard try saveIfLater(control) else { return }
            turn.staleSummaries.insert(.lists)
            try ranks.listsChanged(at: min(turn.now.wall, WallTime(microseconds: control.stamp.microseconds)))
        case .requested: _ = try saveIfLater(control)
        case .sources(let statuses, _):
            // A lease that was put back from the store would make a producer wait for one that has long gone.
            guard try saveIfLater(Control(.sources(statuses), stamp: control.stamp)) else { return }
            try sources.keepConfigured(Set(statuses.map(\.name)), in: turn)
        case .following(let roots):
            if try saveIfLater(control) { try threads.follow(only: roots, decidedAt: control.stamp, in: turn) }
        case .watch(let watch):
            guard try saveIfLater(control) else { return }
            try store.setOnce(.firstPass, to: turn.now.wall.unixSeconds)
            ledger.adopt(watch)
            try schedule.restartSweeps(in: turn)
        case .order(let order): try orders.accept(order, in: turn)
        case .report, .pairingToken, .alarm, .holdings, .pollState: break
        }
    }

    func take(_ snapshot: Snapshot, in turn: Turn) throws {
        switch snapshot.content {
        case .items(let batch):
            try answers.take(batch, issuedAt: snapshot.asOf, in: turn)
            try dispatcher.hear(batch, issuedAt: snapshot.asOf, in: turn)
        case .dump(let chunk):
            try orders.take(chunk, in: turn)
            mayHaveUnsettled = true
        case .comic, .search, .feed, .feedPicture, .unchanged, .failure, .heartbeat:
            try sources.take(snapshot, in: turn)
        }
    }

    /// For a document whose file is ahead of the store, or that this release renders differently.
    func renew(_ key: DocumentKey, in turn: Turn) throws {
        let current = try reviser.current(key, in: turn)
        guard key.kind != .thread else {
            if !current.isBehindFile {
                _ = try reviser.revise(current, to: current.version?.fingerprint, isForced: true, in: turn)
            }
            return
        }
        try sources.revise(key, in: turn)
    }

    /// Does all that follows from what the turn has taken in.
    /// - Parameters:
    ///   - turn: The transaction.
    ///   - isLast: Nothing may be put off, and no job is issued.
    /// - Returns: The jobs to issue once it has been committed.
    func conclude(_ turn: Turn, isLast: Bool) throws -> [ReadJob] {
        try orders.advance(in: turn)
        settler.touchImportedThreads(in: turn)
        try settler.settleTouched(in: turn)
        if mayHaveUnsettled, !isLast, !orders.isImporting(at: turn.now.instant) {
            mayHaveUnsettled = try settler.settleUnsettled(aboutItems: Self.itemsSettledPerTurn, in: turn)
        }
        try retention.expire(in: turn)

        var jobs = isLast ? [] : [failures.takeProbe(in: turn)].compactMap { $0 }
        if failures.outage == nil, !isLast {
            jobs += try dispatcher.takeJobs(
                servesPipeline: purpose != .orders, backfills: orders.activeBackfills, in: turn)
        }
        // Looking through a range can give a thread its file, or show what it lacks.
        if !turn.touched.isEmpty { dispatcher.checkSoon() }
        try settler.settleTouched(in: turn)

        if try orders.claimOrphans(in: turn) {
            try settler.settleTouched(in: turn)
            if try orders.activeBackfills.contains(where: { try store.awaitsReads(order: $0) }) {
                dispatcher.checkSoon()
            }
        }
        let hasOrderEnded = try orders.endFinished(in: turn) { try filesAhead(in: turn) }
        try summaries.update(in: turn, isUrgent: isLast || hasOrderEnded)
        try items.flush()
        try ledger.save()
        return jobs
    }

    private func filesAhead(in turn: Turn) throws -> Int {
        try store.threadsAwaitingReads().count { root in
            let current = try reviser.current(.thread(root.rawValue), in: turn)
            return current.isBehindFile || current.fileRevision > current.version?.revision ?? 0
        }
    }

    private func saveIfLater(_ control: Control) throws -> Bool {
        guard try store.control(like: control.fact).map({ $0.stamp < control.stamp }) ?? true else { return false }
        try store.save(control)
        return true
    }
}
