import Basics
import BrokerLink
import Demo
import Fetcher
import HTTPServer
import Messages
import MockBroker
import Observability
import Platform
import Producer
import Reader
import Runners

/// Starts the parts that a command calls for, and stops them in order.
struct Pipeline {
    var configuration: Configuration
    let monitor: Monitor

    private var command: Command { configuration.command }

    func run(until stop: StopSignal) async throws -> ExitStatus {
        var pipeline = self
        if command == .broker || (command == .run && !configuration.hasBrokers) {
            var topics = configuration.broker.topics
            // Under `run` nobody else knows the address, so what is published for others need not be kept at length.
            if command == .run { for topic in Topic.outputs { topics.setPartitions(1, of: topic) } }
            let broker = try EmbeddedBroker(topics: topics.plans)
            // The user's properties are for the user's cluster.
            pipeline.configuration.broker = Broker(address: broker.address, topics: topics)
            pipeline.configuration.broker.isEmbedded = true
            if command == .broker { show(broker.address) }
        }
        let demo = configuration.hostsDemo ? DemoServer() : nil
        defer { demo?.stop() }
        if let demo { pipeline.configuration.http.onlyPeer = try demo.start().description }
        if configuration.isDemo {
            monitor.log.write(.info, command.rawValue, "This is the demo: every story, comment and comic is made up.")
        }
        return try await pipeline.runWorkers(demo: demo, until: stop)
    }

    /// Registers a worker for the health checks, and logs its start.
    private func reporter(for worker: String, starting task: String) -> Reporter {
        let reporter = monitor.reporter(for: worker)
        let broker = configuration.broker
        let place =
            broker.isEmbedded ? "" : " Threadmill \(version), on \(broker.topics.prefix).* at \(broker.address)."
        reporter.log(configuration.mode == .continuous ? .info : .debug, "Started: \(task).\(place)")
        return reporter
    }

    private func runWorkers(demo: DemoServer?, until stop: StopSignal) async throws -> ExitStatus {
        let tracker = command == .run || configuration.mode == .singlePass ? PassTracker() : nil
        let progress = tracker.map { Progress(tracker: $0, log: monitor.log, configuration: configuration) }
        // The materializer outlives the others, so that it can write what they finish.
        let (stopIntake, stopOutput) = (StopSignal(), StopSignal())
        let parts = try parts(tracker: tracker, stopIntake: stopIntake, stopOutput: stopOutput)
        let probes = HTTPServer { [monitor] in monitor.respond(to: $0) ?? .text("Not found\n", status: 404) }
        defer { probes.stop() }
        if let address = configuration.listen, command != .serve { try probes.start(at: address) }

        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { [configuration] in
                defer { stopOutput.raise() }
                try await runTogether(parts.intake, raising: stopIntake)
                if configuration.command == .produce { stopIntake.raise() }
                try await onOwnThread(named: "wait") { stopIntake.wait() }
            }
            group.addTask { try await runTogether(parts.output, raising: stopIntake) }
            group.addTask { [configuration] in
                try await onOwnThread(named: "progress") {
                    progress?.watch(until: [stop, stopIntake])
                    if configuration.mode == .continuous { waitForAny([stop, stopIntake]) }
                    stopIntake.raise()
                }
            }
            if let demo, configuration.mode == .continuous {
                group.addTask {
                    try await onOwnThread(named: "demo") { demo.live(every: .seconds(1), until: stopIntake) }
                }
            }
            try await group.waitForAll()
        }
        guard configuration.mode == .singlePass, !stop.isRaised, let progress else { return .done }
        return try progress.conclude()
    }

    private typealias Part = @Sendable () async throws -> Void

    private func parts(tracker: PassTracker?, stopIntake: StopSignal, stopOutput: StopSignal) throws -> (
        intake: [Part], output: [Part]
    ) {
        let (configuration, broker) = (configuration, configuration.broker)
        let context = MachineRunner.Context(
            broker: broker, sites: configuration.sites, http: configuration.http,
            concurrency: configuration.concurrency,
            mode: configuration.mode, tracker: tracker)
        let unreadBytes = broker.isEmbedded ? UnreadBytes(maxBytes: 8 << 20) : nil
        var (intake, output): ([Part], [Part]) = ([], [])

        if command == .run || command == .produce {
            let runner = MachineRunner(
                context: context,
                reporter: reporter(for: "producer", starting: "following \(configuration.producer.summary)"),
                group: .producer,
                intake: .whole(replayed: .control, resumed: .requests))
            intake.append {
                try await runner.run(until: stopIntake) { Producer(topics: $0, settings: configuration.producer) }
            }
        }
        if command == .run || command == .fetch {
            let runner = MachineRunner(
                context: context,
                reporter: reporter(
                    for: "fetcher", starting: "up to \(configuration.concurrency.counting("request")) at a time"),
                group: .fetchers,
                intake: .share(Topic.jobs), unreadBytes: unreadBytes)
            intake.append {
                try await runner.run(until: stopIntake) { Fetcher(topics: $0, settings: configuration.fetcher) }
            }
        }
        if command == .run || command == .materialize {
            var runner = MaterializerRunner(
                broker: broker, reporter: reporter(for: "materializer", starting: "writing to \(configuration.out)"),
                out: configuration.out,
                state: configuration.state, settings: configuration.materializer)
            runner.tracker = tracker
            runner.unreadBytes = unreadBytes
            output.append { [runner] in try await runner.run(until: stopOutput) }
        }
        if command == .broker {
            let reporter = monitor.reporter(for: "broker")
            output.append {
                try await onOwnThread(named: "broker") {
                    RetentionWatch(topics: broker.topics, reporter: reporter).run(
                        asking: try broker.connect(as: reporter).producer, until: stopIntake)
                }
            }
        }
        if let address = configuration.readerAddress {
            var settings = configuration.reader
            settings.ask = try RequestRelay(broker: configuration.hasBrokers ? broker : nil).ask
            let reader = Reader(settings: settings, monitor: monitor)
            output.append { try await reader.run(at: address, until: stopOutput) }
        }
        return (intake, output)
    }
}

/// Runs the parts until all have ended. The first to fail raises the signal, so that the others end too.
private func runTogether(_ parts: [@Sendable () async throws -> Void], raising stop: StopSignal) async throws {
    try await withThrowingTaskGroup(of: Void.self) { group in
        for part in parts {
            group.addTask {
                do { try await part() } catch {
                    stop.raise()
                    throw error
                }
            }
        }
        try await group.waitForAll()
    }
}

private func waitForAny(_ signals: [StopSignal]) {
    while !signals.contains(where: \.isRaised) { waitUntilReadable(signals.map(\.descriptor), atMost: .hours(1)) }
}
