import Kafka
import Materializer
import Model
import Observability
import Platform
import Primitives
import SQLite
import Store

/// Runs a ``Materializer`` on a thread of its own, against Kafka and the real disk.
package struct MaterializerRunner: Sendable {
    /// How long it goes on reading after a request to stop.
    static let drainTimeout = Duration.seconds(3)
    /// This much of the store's disk is set aside. It is given up when a write fails, so that the store has room to
    /// record what `--retain` drops, even if that flag is added only once the disk is full.
    static let reserveBytes = 4 << 20

    /// Its address is empty if there is none.
    package let broker: Broker
    package let reporter: Reporter
    /// Nil to keep the store in memory, and to write no file.
    package let folders: (out: String, state: String)?
    package let settings: MaterializerSettings
    package var desk = OrderDesk()
    package var tracker: PassTracker?
    package var unreadBytes: UnreadBytes?

    /// For the consumers in this process, if the broker is embedded.
    package var channels: [OutputChannel] = []

    package init(
        broker: Broker, reporter: Reporter, folders: (out: String, state: String)?, settings: MaterializerSettings
    ) {
        self.broker = broker
        self.reporter = reporter
        self.folders = folders
        self.settings = settings
    }

    private var reservePath: String? { folders.map { "\($0.state)/reserve" } }

    package func run(until stop: StopSignal) async throws {
        let supervisor = Supervisor(broker: broker, reporter: reporter, mode: settings.mode)
        try await supervisor.run(until: stop, onFailure: noteInStatus) { started in
            do { try session(until: stop, started: started) } catch {
                if let reservePath, !(error is KafkaError) { try? Files.remove(reservePath) }
                throw Store.explain(error, folder: folders?.state ?? "memory")
            }
        }
    }

    private func session(until stop: StopSignal, started: () -> Void) throws {
        guard let (out, state) = folders else {
            let store = try Store(
                writing: Database(path: ":memory:"), isDemo: settings.isDemo, seed: .random(in: 0 ... .max))
            return try work(on: store, NoDisk(), until: stop, started: started) {}
        }
        let folder = try OutputFolder(claiming: out, isDemo: settings.isDemo)
        let stateLock = state == out ? nil : try OutputFolder.lock(state, flag: "--state")
        defer { withExtendedLifetime(stateLock) {} }
        let store = try StoreMigration.open(folder: state, isDemo: settings.isDemo) { entry in
            reporter.log(entry)
            reporter.beat()
        }
        let socket = settings.purpose == .pipeline(.continuous) ? listenForOrders(under: state) : nil
        defer { withExtendedLifetime(socket) {} }
        try work(on: store, folder, until: stop, started: started) {
            try store.checkStillThere(in: state)
            try folder.checkStillThere()
        }
    }

    /// Some file systems have no sockets, and the pipeline works without one.
    private func listenForOrders(under state: String) -> OrderSocket? {
        do { return try OrderSocket(under: state, leadingTo: desk) } catch {
            reporter.log(.warning, "Cannot listen for orders in \(state): \(error). Give them with --brokers.")
            return nil
        }
    }

    private func work(
        on store: Store, _ disk: any Disk, until stop: StopSignal, started: () -> Void, check: () throws -> Void
    ) throws {
        let link: any MaterializerLink =
            broker.address.isEmpty
            ? NoBroker(topics: broker.topics)
            : try KafkaLink(broker: broker, reporter: reporter, mode: settings.mode, channels: channels)
        var settings = settings
        settings.broker = link.kind
        let sink = ReportSink(reporter: reporter, tracker: tracker)
        let materializer = try Materializer(
            store: store, disk: disk, publisher: link.publisher, topics: link.topics, settings: settings,
            controlLog: link.controlLog(), freshToken: .random(in: 0 ... .max), at: .current
        ) { pass($0, to: sink) }
        try link.start(at: materializer.offsets)
        started()
        if let reservePath, (try? Files.allocate(reservePath, bytes: Self.reserveBytes)) == nil {
            try? Files.remove(reservePath)
        }

        var nextCommit = Instant.distantPast
        var deadline = Instant.distantFuture
        var isPassComplete: Bool { settings.mode == .singlePass && tracker?.finished.isRaised == true }
        while !isPassComplete {
            if deadline == .distantFuture, stop.isRaised { deadline = .now + Self.drainTimeout }
            let batch = try link.takeBatch()
            try check()
            try materializer.process(batch, direct: desk.takeMessages(), at: .current)
            unreadBytes?.wasRead(batch)
            reporter.beat()
            if .now >= nextCommit {
                nextCommit = .now + .seconds(1)
                materializer.lag = link.commit(materializer.offsets)
                reporter.metrics.set(.lag, reporter.worker, to: Double(materializer.lag))
            }
            guard .now < deadline, !batch.isEmpty || !stop.isRaised else { break }
            guard batch.isEmpty, !isPassComplete else { continue }
            unreadBytes?.forgetOld(at: .now)
            waitUntilReadable(
                [link.wakeup.descriptor, desk.wakeup.descriptor, stop.descriptor],
                atMost: min(materializer.nextWake(after: .now), nextCommit) - .now)
        }
        try materializer.finish(at: .current, isPassComplete: isPassComplete)
        // An order that has ended well leaves nothing that will go on filling the disk.
        if settings.purpose == .orders, let reservePath { try? Files.remove(reservePath) }
        reporter.setProblem("stopping")
        _ = link.commit(materializer.offsets)
        link.close()
    }

    /// `status.json` must not go on saying that all is well. This may fail too, and its age then shows the trouble.
    @Sendable private func noteInStatus(_ failure: Failure) {
        guard let out = folders?.out else { return }
        let path = "\(out)/\(OutputFolder.statusPath)"
        guard let existing = try? Files.read(path, maxBytes: 8 << 20),
            let file = PipelineStatus.file(existing, withProblem: "The materializer cannot work. \(failure.cause)")
        else { return }
        try? Files.replace(path, with: file)
    }

    private func pass(_ note: MaterializerNote, to sink: ReportSink) {
        let metrics = reporter.metrics
        switch note {
        case .report(let report): sink.take(report)
        case .order(let report): desk.tell(report)
        case .delivered(let documents, let events, let itemRecords):
            metrics.add(itemRecords, to: .itemRecords)
            let message = "Wrote \(documents.counting("document")) and \(events.counting("event"))."
            reporter.log(LogEntry(.debug, message, ["documents": documents, "events": events]))
            metrics.add(documents, to: .documentsWritten)
            metrics.add(events, to: .events)
        case .status(let status):
            let sources = status.sources
            metrics.replace(.sourceAnswered, with: sources.map { ($0.name, Double($0.answeredAt?.unixSeconds ?? 0)) })
            metrics.replace(.sourceInterval, with: sources.map { ($0.name, Double($0.intervalMilliseconds) / 1000) })
            metrics.set(.threads, to: Double(status.followed))
            metrics.set(.incompleteThreads, to: Double(status.incompleteFollowed))
            metrics.set(.pendingThreads, to: Double(status.pending))
            metrics.set(.orphans, to: Double(status.orphans))
            metrics.set(.siteBehind, to: Double(max(0, status.wholeSite?.behind ?? 0)))
            metrics.set(.backfillIDs, "covered", to: Double(status.archive?.covered.count ?? 0))
            metrics.set(.backfillIDs, "pending", to: Double(status.archive?.pending ?? 0))
            metrics.set(.backfillIDs, "unreadable", to: Double(status.archive?.unreadable ?? 0))
            for finder in ChangeFinder.allCases {
                for kind in FoundChange.Kind.allCases {
                    metrics.set(
                        .changes, kind.rawValue, finder.rawValue, to: Double(status.changes[finder]?[kind] ?? 0))
                }
            }
            let stalls = status.problems.count { $0.severity == .stalled }
            metrics.set(.problems, "stalled", to: Double(stalls))
            metrics.set(.problems, "degraded", to: Double(status.problems.count - stalls))
        }
    }
}
