import Model
import Primitives
import Store

/// Keeps `status.json` and the materializer's own health up to date.
struct StatusWriter {
    static let checkInterval = Duration.seconds(1)
    /// A job may take all of `--retry-for`, and wait behind others. With none answered for this long, reading is stuck.
    static let maxSilence = Duration.minutes(2)

    var health: PipelineHealth
    private(set) var nextDue = Instant.distantPast
    private let store: Store
    private var status = PipelineStatus()
    private var meter = NoticeMeter()
    private var written: (status: PipelineStatus, at: Instant)?
    private var areCountsStale = true
    private var hasCaughtUp = false
    /// Of the producer's latest `sources`.
    private var sourcesStamp = Stamp.distantPast
    /// Nil until the producer has spoken. The store takes it at the end, and before that only when it is news.
    private(set) var latestSources: Control?

    init(store: Store, settings: MaterializerSettings, jobPartitions: Int, at now: Instant) throws {
        self.store = store
        health = PipelineHealth(mode: settings.mode, jobPartitions: jobPartitions, at: now)
        guard let stored = try store.control(like: .sources([])), case .sources(let sources, _) = stored.fact else {
            return
        }
        status.sources = sources
        sourcesStamp = stored.stamp
    }

    /// Takes note of a record of `control`, and returns whether the store may have to as well.
    mutating func hear(_ control: Control, at now: Instant) -> Bool {
        switch control.fact {
        case .listing, .requested, .following, .watch, .order: return true
        case .report, .pairingToken, .alarm, .holdings, .pollState: return false
        case .sources(let sources, let lease):
            guard control.stamp > sourcesStamp else { return false }
            // It comes with every heartbeat, and is worth a transaction only when the sources are others, or one
            // has answered for the first time.
            let isNews =
                latestSources == nil
                || !sources.elementsEqual(status.sources) {
                    ($0.name, $0.answeredAt == nil) == ($1.name, $1.answeredAt == nil)
                }
            health.heardProducer(holding: lease, at: now)
            status.sources = sources
            sourcesStamp = control.stamp
            latestSources = control
            nextDue = .distantPast
            return isNews
        }
    }

    mutating func take(_ turn: Turn) {
        meter.take(turn.foundChanges, announced: turn.announcedItems, at: turn.now)
        areCountsStale = true
    }

    /// Why a single pass that has ended is not whole, besides the failed reads that it has told of.
    func shortfall(of engine: Engine) throws -> String? {
        if let outage = engine.failures.outage { return Self.outage(outage).description }
        guard try store.incompleteCounts().followed > 0, let root = try store.incompleteThreads(limit: 1).first else {
            return nil
        }
        return "Thread \(root) has items missing."
    }

    /// - Parameters:
    ///   - engine: Knows how reading stands.
    ///   - lag: How many records the materializer has yet to read.
    ///   - isStopping: Whether this is the last.
    ///   - isUrgent: Whether someone is about to read the file, so that every count must be current.
    ///   - disk: Takes the file.
    ///   - now: The time.
    mutating func update(
        from engine: Engine, lag: Int, isStopping: Bool, isUrgent: Bool, on disk: any Disk, at now: Now
    ) throws
        -> [MaterializerNote]
    {
        nextDue = now.instant + Self.checkInterval
        if areCountsStale || isUrgent {
            try status.update(from: engine.ledger, store: store, countsOrphans: !engine.mayHaveUnsettled)
        }
        areCountsStale = false
        status.pending = engine.summaries.pendingThreads
        meter.advance(to: now.instant)
        status.changes = meter.counts
        status.problems =
            (isStopping ? [Problem(.stalled, PipelineStatus.stopped)] : []) + problems(of: engine, at: now.instant)
            + health.problems(given: status, lag: lag, at: now.instant)

        var notes: [MaterializerNote] = isStopping ? [] : [.report(.health(status.problems))]
        guard status != written?.status || now.instant - (written?.at ?? .distantPast) >= PipelineStatus.interval else {
            return notes
        }
        try disk.write(status.file(at: now.wall), to: OutputFolder.statusPath)
        written = (status, now.instant)
        notes.append(.status(status))
        guard !hasCaughtUp, health.isFollowing, status.followed > 0, status.pending == 0, lag == 0 else { return notes }
        hasCaughtUp = true
        let entry = LogEntry(
            .info,
            "Caught up: \(status.followed.counting("thread")) followed, \(status.incompleteFollowed) incomplete.",
            ["threads": status.followed, "incomplete_threads": status.incompleteFollowed])
        return notes + [.report(.log(entry))]
    }

    private func problems(of engine: Engine, at now: Instant) -> [Problem] {
        var problems = [engine.failures.outage.map(Self.outage), engine.failures.holes.problem(at: now)].compactMap {
            $0
        }
        if case let silence = engine.dispatcher.silence(at: now), silence > Self.maxSilence {
            problems.append(Problem(.stalled, "No fetcher has answered the materializer's jobs for \(silence.spoken)."))
        }
        if now - engine.dispatcher.outrunAt < .seconds(15) {
            problems.append(
                Problem(
                    .degraded,
                    "The sweep asks for more than the fetchers can read. Add fetchers, or raise --sweep-interval."))
        }
        return problems
    }

    private static func outage(_ reason: String) -> Problem {
        Problem(.stalled, "No item can be read from Hacker News: \(reason).")
    }
}
