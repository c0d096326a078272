import BrokerLink
import Kafka
import Messages
import OutputFolder
import Service
import Support

/// Runs a ``Materializer`` on a thread of its own, against Kafka and the real disk.
package struct MaterializerDriver: Sendable {
    /// A batch is whatever has arrived while the last was being written, up to this.
    static let maxBatch = (records: 512, bytes: 2 << 20)
    /// How long it goes on reading after a request to stop.
    static let drainTimeout = Duration.seconds(3)

    package let broker: Broker
    package let reporter: Reporter
    package let out: String
    package let state: String
    package let settings: MaterializerSettings
    package var isSinglePass = false
    package var tally: Tally?
    package var backlog: Backlog?

    package init(broker: Broker, reporter: Reporter, out: String, state: String, settings: MaterializerSettings) {
        (self.broker, self.reporter, self.out, self.state, self.settings) = (broker, reporter, out, state, settings)
    }

    package func run(until stop: StopSignal) async throws {
        try await Supervisor(broker: broker, reporter: reporter, givesUp: isSinglePass).run(until: stop) { started in
            do { try session(until: stop, started: started) } catch { throw Store.explain(error, folder: state) }
        }
    }

    private func session(until stop: StopSignal, started: () -> Void) throws {
        let folder = try OutputFolder(claiming: out, isDemo: settings.isDemo)
        let stateLock = state == out ? nil : try OutputFolder.lock(state, flag: "--state")
        defer { withExtendedLifetime(stateLock) {} }
        let store = try Store(folder: state, isDemo: settings.isDemo)

        let (link, doorbell) = (try broker.connect(as: reporter), Doorbell())
        let consumer = try link.consumer(in: .materializer, isHurried: isSinglePass, ringing: doorbell)
        var held = 0
        let materializer = Materializer(
            store: store, disk: folder, publisher: link, topics: link.topics, settings: settings
        ) { note in
            if case .hold(let record, _) = note {
                consumer.setPaused(true, record.source)
                held += 1
            }
            tell(note)
        }
        try materializer.bind(
            to: controlLog(from: consumer, topics: link.topics), at: .now, freshMark: .random(in: 0 ... .max))
        let sources = link.topics.all(.snapshots, .control)
        let starts = sources.map { ($0, materializer.offsets[$0].map(KafkaConsumer.Start.offset) ?? .beginning) }
        try consumer.assign(Dictionary(uniqueKeysWithValues: starts), timeout: Broker.timeout)
        started()

        var (committed, nextCommit, deadline) = ([TopicPartition: Offset](), Moment.distantPast, Moment.distantFuture)
        while tally?.finished.isRaised != true || !isSinglePass {
            if deadline == .distantFuture, stop.isRaised { deadline = .now + Self.drainTimeout }
            let batch = try nextBatch(from: consumer, doorbell: doorbell)
            try materializer.process(batch, at: .now)
            backlog?.wasRead(batch)
            guard held == 0 || !isSinglePass else {
                throw Failure(.fatal, cause: "A newer release shares these topics.", remedy: "")
            }
            reporter.beat()
            if .now >= nextCommit {
                // The store's offsets are the ones that count. These only let operators see the lag.
                if committed != materializer.offsets { consumer.commit(materializer.offsets) }
                (committed, nextCommit) = (materializer.offsets, .now + .seconds(1))
                let lag = sources.reduce(0) { $0 + max(0, (consumer.knownEnd(of: $1) ?? 0) - (committed[$1] ?? 0)) }
                reporter.metrics.set(.lag, reporter.worker, to: Double(lag))
                reporter.metrics.set(.heldPartitions, reporter.worker, to: Double(held))
            }
            guard .now < deadline, !batch.isEmpty || !stop.isRaised else { break }
            guard batch.isEmpty else { continue }
            backlog?.forgetOld(at: .now)
            waitUntilReadable(
                [doorbell.descriptor, stop.descriptor], atMost: min(materializer.nextWake, nextCommit) - .now)
        }
        reporter.setProblem("stopping")
        try materializer.finish(at: .now, isThorough: isSinglePass && tally?.finished.isRaised == true)
        guard !broker.isEmbedded else { return }
        consumer.commit(materializer.offsets)
        consumer.close()
    }

    /// The last record of each key, since an uncompacted log can be long. Junk must not hide a sound record.
    private func controlLog(from consumer: KafkaConsumer, topics: Topics) throws -> [Received] {
        var latest: [[UInt8]?: Received] = [:]
        try consumer.readToEnd(TopicPartition(topics[.control], 0), timeout: Broker.timeout) { record in
            var key = record.key
            do { _ = try Control(decoding: record.value) } catch WireError.junk { key = nil } catch {}
            latest[key] = record
        }
        return latest.values.sorted { $0.offset < $1.offset }
    }

    private func nextBatch(from consumer: KafkaConsumer, doorbell: Doorbell) throws -> [Received] {
        doorbell.reset()
        var (batch, bytes): ([Received], Int) = ([], 0)
        while batch.count < Self.maxBatch.records, bytes < Self.maxBatch.bytes, let event = try consumer.poll() {
            guard case .record(let record) = event else { continue }
            batch.append(record)
            bytes += record.value?.count ?? 0
        }
        return batch
    }

    private func tell(_ note: Note) {
        let metrics = reporter.metrics
        switch note {
        case .log(let level, let message): reporter.log(level, message)
        case .setAside(let letter):
            reporter.log(.warning, letter.summary)
            metrics.add(1, to: .deadLetters, reporter.worker)
        case .hold(let record, let error):
            reporter.log(.error, describeHold(at: record, because: error))
            reporter.setProblem("waiting at a record from a newer release")
        case .settled(let key, let stamp, let verdict): tally?.settle(key, asOf: stamp, verdict)
        case .delivered(let documents, let events):
            reporter.log(.debug, "Wrote \(documents.count.counting("document")) and \(events.counting("event")).")
            tally?.wrote(documents: documents)
            metrics.add(documents.count, to: .documentsWritten)
            metrics.add(events, to: .events)
        case .status(let sources, let followed, let incomplete):
            metrics.replace(.sourceAnswered, with: sources.map { ($0.name, Double($0.answeredAt?.unixSeconds ?? 0)) })
            metrics.replace(.sourceInterval, with: sources.map { ($0.name, Double($0.intervalMilliseconds) / 1000) })
            metrics.set(.threads, to: Double(followed))
            metrics.set(.incompleteThreads, to: Double(incomplete))
        }
    }
}

extension Link: Publisher {
    package func send(_ record: Record, token: Int) throws { try producer.send(record, token: token) }
}
