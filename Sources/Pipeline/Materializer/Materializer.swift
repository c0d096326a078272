import DocumentFormat
import Model
import Primitives
import Store
import Wire

/// The store's one writer. It turns snapshots into files, records and events, and issues the jobs that are due.
///
/// It blocks, reads no clock, and reaches the world through two ports. After any error it must be dropped: a new one on
/// the same store goes on where this one stopped.
package final class Materializer {
    /// Heartbeats change nothing in the store, so their offsets wait this long for a transaction to join.
    static let maxUnsavedTime = Duration.minutes(1)
    static let purgeInterval = Duration.hours(1)

    private let store: Store
    private let disk: any Disk
    private let publisher: any Publisher
    private let topics: Topics
    private let settings: MaterializerSettings
    private let tell: (MaterializerNote) -> Void
    private let engine: Engine
    private let relay: Relay
    private var pairing: BrokerPairing
    private var intake: Intake
    private var alarm: GapAlarm
    private var audit: FileAudit
    private var status: StatusWriter
    private var retentionClock: RetentionClock
    private var clock = StampClock()
    /// Documents that need a new revision in the next turn.
    private var outdated: [DocumentKey] = []
    private var savedAt: Instant
    private var nextPurge = Instant.distantPast
    private var bytesUntilRestatement: Int
    private var jobsIssued = 0
    private var hasBacklog = false
    /// How many records it has yet to read, as far as its runner knows.
    package var lag = 0

    /// Pairs the store with the broker, and brings the files in line with the store. ``offsets`` then says where to read.
    /// - Parameters:
    ///   - store: Its memory.
    ///   - disk: Takes the files.
    ///   - publisher: Takes the records.
    ///   - topics: As the broker has them.
    ///   - settings: What the user chose.
    ///   - controlLog: The last record of each key of the control topic.
    ///   - freshToken: A random number, used if the store and the broker turn out to be strangers.
    ///   - now: The time.
    ///   - tell: Takes what it has to say.
    package init(
        store: Store, disk: any Disk, publisher: any Publisher, topics: Topics, settings: MaterializerSettings,
        controlLog: [ConsumerRecord], freshToken: Int, at now: Now, tell: @escaping (MaterializerNote) -> Void
    ) throws {
        self.store = store
        self.disk = disk
        self.publisher = publisher
        self.topics = topics
        self.settings = settings
        self.tell = tell
        engine = try Engine(store: store, disk: disk, settings: settings, at: now.instant)
        retentionClock = try RetentionClock(store: store)
        try engine.retention.removeOverdueFiles(from: disk, at: retentionClock.read(at: now))

        pairing = try BrokerPairing(
            store: store, topics: topics, settings: settings, log: controlLog, freshToken: freshToken)
        let hasReaders = Topic.outputs.contains(where: publisher.hasReaders)
        let outlet = try pairing.openOutlet(hasReaders: hasReaders, for: settings.purpose, at: now.wall)
        try engine.events.findOutlets()
        relay = try Relay(
            store: store, items: engine.items, disk: disk, publisher: publisher, topics: topics, outlet: outlet,
            isFollowing: settings.purpose == .pipeline(.continuous))
        intake = Intake(
            topics: topics, broker: settings.broker, offsets: settings.broker == .embedded ? [:] : try store.offsets(),
            firstOwnOrder: pairing.firstOwnOrder)
        alarm = try GapAlarm(store: store)
        audit = FileAudit(store: store, disk: disk)
        status = try StatusWriter(
            store: store, settings: settings, jobPartitions: topics.partitions(of: .hackerNewsJobs), at: now.instant)
        savedAt = now.instant
        bytesUntilRestatement = settings.restatementBytes
        clock.observe(Stamp(microseconds: try store.number(.latestStamp) ?? 0), at: now.instant)
        try start(at: now)
    }

    /// The next offset of each partition. All before it is on disk and in Kafka.
    package var offsets: [TopicPartition: Offset] { intake.offsets }

    /// When ``process(_:direct:at:)`` has work to do even without records.
    package func nextWake(after now: Instant) -> Instant {
        guard !hasBacklog, outdated.isEmpty else { return .distantPast }
        return min(engine.nextDue(after: now), status.nextDue, audit.nextDue, alarm.nextDue)
    }

    /// Takes a batch, which may be empty, and does whatever else is due. When it returns, all of it is on disk and in Kafka.
    /// - Parameters:
    ///   - records: From `snapshots` and `control`.
    ///   - direct: From commands that have reached this process without the broker.
    ///   - now: The time.
    package func process(_ records: [ConsumerRecord], direct: [OrderMessage] = [], at now: Now) throws {
        var batch = try take(records, at: now)
        for message in direct {
            switch message {
            case .order(let order): batch.controls.append(Control(.order(order), stamp: .distantPast))
            case .chunk(let chunk): batch.snapshots.append(Snapshot(.dump(chunk)))
            }
        }
        let changes = batch.controls.filter { status.hear($0, at: now.instant) }
        let isTurnDue =
            try !batch.snapshots.isEmpty || !changes.isEmpty || !batch.deadLetters.isEmpty || batch.gap != nil
            || !outdated.isEmpty || now.instant >= engine.nextDue(after: now.instant)
            || (intake.hasUnsavedOffsets && now.instant - savedAt >= Self.maxUnsavedTime)
            || (now.instant >= status.nextDue && engine.retention.isOverdue(at: retentionClock.read(at: now)))
        if isTurnDue {
            try takeTurn(at: now) { turn in
                if batch.gap != nil { try engine.recoverFromGap(in: turn) }
                for control in changes { try engine.take(control, in: turn) }
                for snapshot in batch.snapshots { try engine.take(snapshot, in: turn) }
            }
        } else if hasBacklog {
            try deliver(at: now)
        }
        for control in batch.controls {
            report(.progress(.completed(.control(key: control.key), asOf: control.stamp, nil)))
        }
        if settings.broker != .durable, bytesUntilRestatement <= 0 { try restate() }
        if now.instant >= audit.nextDue { try deliver(mending: audit.checkNextPage(at: now.instant), at: now) }
        try reportOnOrders(at: now)
    }

    /// Does at once what was put off. A single pass also clears its backlog, which otherwise goes on at the next start.
    package func finish(at now: Now, isPassComplete: Bool) throws {
        if isPassComplete { try checkFirstPages(at: now) }
        repeat {
            try takeTurn(at: now, isLast: true) { turn in
                if let sources = status.latestSources { try engine.take(sources, in: turn) }
            }
        } while try isPassComplete
            && (hasBacklog || !outdated.isEmpty || engine.retention.isOverdue(at: retentionClock.read(at: now)))
        if isPassComplete, let problem = try status.shortfall(of: engine) { report(.progress(.problem(problem))) }
        try writeStatus(isStopping: !isPassComplete && settings.purpose != .orders, isUrgent: true, at: now)
    }

    private func start(at now: Now) throws {
        if pairing.hasLostBroker {
            log(.warning, "This broker is new to the store, or was wiped. Every document will be published again.")
        }
        for control in pairing.firstControls { clock.observe(control.stamp, at: now.instant) }
        // What a crash has left undelivered goes out as it was, before anything can change it.
        try deliver(at: now)
        try takeTurn(at: now, isLast: true) { turn in
            try engine.start(in: turn)
            for control in pairing.firstControls { try engine.take(control, in: turn) }
            let strays =
                settings.purpose == .orders ? [] : try audit.takeStrayThreads(mayBeBehind: pairing.isStoreBehind)
            for root in strays { try engine.threads.letGo(root, in: turn) }
            guard !strays.isEmpty else { return }
            turn.log(
                .warning, "The files hold \(strays.count.counting("thread")) that the store lacks. Reading them again.",
                ["threads": strays.count])
        }
        try announce(pairing.firstAnnouncement(stamp: clock.latestSeen))
        if try !audit.isStoreLarge { try checkFirstPages(at: now) }
    }

    // MARK: Taking records in

    /// Junk and lost records are dealt with before their offsets are stored, so a crash hides neither.
    private func take(_ records: [ConsumerRecord], at now: Now) throws -> Intake.Batch {
        let batch = try intake.decode(records)
        bytesUntilRestatement -= batch.controlBytes
        for health in batch.heartbeats { status.health.heard(health, at: now) }
        for control in batch.controls { clock.observe(control.stamp, at: now.instant) }
        for snapshot in batch.snapshots {
            clock.observe(snapshot.asOf, at: now.instant)
            guard case .items(let answer) = snapshot.content else { continue }
            clock.observe(answer.reads.lazy.map(\.stamp).max() ?? .distantPast, at: now.instant)
            if answer.job.priority == .news {
                status.health.heardNews(after: clock.stamp(at: now.instant) - snapshot.asOf, at: now.instant)
            }
        }
        try deadLetterSender(at: now.instant).send(batch.deadLetters)
        if let gap = batch.gap {
            log(.warning, "Records of \(gap) were dropped before they were read. Asking for everything again.")
            try alarm.foundGap()
        }
        if now.instant >= alarm.nextDue {
            try announce([Control(.alarm, stamp: clock.latestSeen)])
            try alarm.wasRaised(at: now.instant)
        }
        return batch
    }

    /// One transaction, and then all that it has left to be issued, delivered and told.
    private func takeTurn(at now: Now, isLast: Bool = false, _ body: (Turn) throws -> Void) throws {
        let turn = Turn(now: now, time: try retentionClock.read(at: now), stamp: clock.next(at: now))
        let jobs = try store.transaction {
            for key in outdated { try engine.renew(key, in: turn) }
            try body(turn)
            let jobs = try engine.conclude(turn, isLast: isLast).map { Job(.items($0), issuedAt: clock.next(at: now)) }
            if now.instant >= nextPurge { try engine.retention.purge(in: turn) }
            try store.set(.latestStamp, to: clock.latestSeen.microseconds)
            try store.save(offsets: intake.takeUnsavedOffsets())
            return jobs
        }
        outdated = []
        savedAt = now.instant
        if now.instant >= nextPurge { nextPurge = now.instant + Self.purgeInterval }
        try issue(jobs)
        // What has expired may have taken items out of a thread that was already walked.
        try deliver(renderings: turn.hasExpiries ? [:] : turn.renderings, at: now)

        if turn.hasExpiries { try RankFiles(store: store, disk: disk).removeExpired() }
        try announce(turn.announcements)
        status.take(turn)
        if settings.purpose == .pipeline(.singlePass) {
            report(.progress(.owesReads(try engine.owesReads(at: turn.time))))
        }
        for update in turn.reports { report(update) }
    }

    // MARK: Giving results out

    private func issue(_ jobs: [Job]) throws {
        for job in jobs {
            jobsIssued += 1
            try publisher.send(topics.record(job, turn: jobsIssued), token: jobsIssued)
        }
        guard !jobs.isEmpty, try !publisher.flush().isEmpty else { return }
        log(.error, "The broker refuses a job as too large. Raise the max.message.bytes of its topic.")
    }

    private func deliver(
        renderings: [ItemID: ThreadRendering] = [:], mending: [Store.DocumentEntry] = [], at now: Now
    ) throws {
        let round = try relay.deliver(
            renderings: renderings, mending: mending, deadLetters: deadLetterSender(at: now.instant), at: now.wall
        ) {
            if let token = try pairing.raisedToken(stamp: clock.latestSeen) { try announce([token]) }
        }
        hasBacklog = try relay.hasBacklog
        outdated += round.outdated
        guard !round.documents.isEmpty || round.itemRecords > 0 else { return }
        report(.progress(.wrote(documents: round.documents)))
        tell(.delivered(documents: round.documents.count, events: round.events, itemRecords: round.itemRecords))
    }

    private func checkFirstPages(at now: Now) throws {
        while !audit.hasCheckedFirstPages { try deliver(mending: audit.checkNextPage(at: now.instant), at: now) }
    }

    private func announce(_ controls: [Control]) throws {
        guard !controls.isEmpty else { return }
        for (index, control) in controls.enumerated() { try publisher.send(topics.record(control), token: index) }
        for index in try publisher.flush() {
            log(
                .error, "The broker refuses \(controls[index].key) on \(topics[.control]). Raise its max.message.bytes."
            )
        }
    }

    private func restate() throws {
        let controls = try pairing.announcement(stamp: clock.latestSeen, restoring: true)
        try announce(controls)
        bytesUntilRestatement = settings.restatementBytes + controls.reduce(0) { $0 + $1.encoded.count }
    }

    /// A command ends as soon as it hears that its order has, so `status.json` must say so first.
    private func reportOnOrders(at now: Now) throws {
        let reports = engine.orders.takeReports(at: now.instant)
        let hasEnded = reports.contains { $0.state != .underWay }
        if hasEnded || now.instant >= status.nextDue { try writeStatus(isUrgent: hasEnded, at: now) }
        if settings.broker != .embedded { try announce(reports.map { Control(.report($0), stamp: clock.latestSeen) }) }
        for report in reports { tell(.order(report)) }
    }

    private func writeStatus(isStopping: Bool = false, isUrgent: Bool, at now: Now) throws {
        for note in try status.update(
            from: engine, lag: lag, isStopping: isStopping, isUrgent: isUrgent, on: disk, at: now)
        { tell(note) }
    }

    private func deadLetterSender(at now: Instant) -> DeadLetterSender {
        DeadLetterSender(publisher: publisher, topics: topics) { [unowned self] update in
            if case .deadLetter = update { status.health.deadLetters.add(at: now) }
            report(update)
        }
    }

    private func report(_ update: Report) { tell(.report(update)) }

    private func log(_ level: LogEntry.Level, _ message: String) { report(.log(LogEntry(level, message))) }
}
