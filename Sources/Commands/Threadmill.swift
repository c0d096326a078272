import Demo
import Glibc
import Kafka
import Observability
import Platform
import Primitives

let version = "0.3.0"

/// The whole program.
package func runThreadmill(arguments words: [String]) async -> ExitStatus {
    guard !words.contains("--version") else {
        return show("threadmill \(version) (librdkafka \(KafkaSettings.libraryVersion))")
    }
    if words.first == "--generate" {
        if words.count == 2, let generated = Generated(rawValue: words[1]) { return show(generated.text) }
        Files.writeAll("error: --generate needs one of \(Generated.choices).\n".bytes, to: STDERR_FILENO)
        return .wrongUsage
    }
    let wantsHelp = words.first == "help" || words.contains("--help") || words.contains("-h")
    let name = words.first == "help" ? words.dropFirst().first : words.first
    guard let command = name.flatMap(Command.init) else {
        guard !wantsHelp else { return show(Help.overview) }
        let hint = name.map { name in
            let nearest =
                name.nearest(among: Command.allCases.map(\.rawValue) + ["help"])
                ?? ("--" + name).nearest(among: ["--version"])
            return name.hasPrefix("-")
                ? "A command must come before \(name)."
                : "Unknown command \(name).\(nearest.map { " Did you mean \($0)?" } ?? "")"
        }
        Files.writeAll(
            (hint.map { "error: \($0.printable)\n\n" } ?? "").bytes + (Help.overview + "\n").bytes, to: STDERR_FILENO)
        return .wrongUsage
    }
    guard !wantsHelp else { return show(Help.text(for: command)) }

    let arguments = Arguments(Array(words.dropFirst()), for: command, environment: Process.environment)
    let format = arguments[Settings.logFormat]
    // The workers' routine messages would come between the items.
    let level = arguments.explicit(Settings.logLevel) ?? (command == .tail ? .warning : arguments[Settings.logLevel])
    var log = Log(format: format, threshold: level)
    do {
        let configuration = try Configuration(arguments)
        log = Log(format: format, threshold: level, secrets: configuration.secrets)
        if command != .health {
            for warning in configuration.warnings { log.write(.warning, command.rawValue, warning) }
        }
        return try await perform(configuration, monitor: Monitor(log: log))
    } catch is StandardOutput.Closed {
        return .done
    } catch {
        log.setFooter("")
        for line in "\(error)".split(separator: "\n") { log.write(.error, command.rawValue, String(line)) }
        return (error as? Failure)?.kind == .usage ? .wrongUsage : .failed
    }
}

private func perform(_ configuration: Configuration, monitor: Monitor) async throws -> ExitStatus {
    var configuration = configuration
    let demo =
        configuration.hostsDemo
            && ![.serve, .import, .forget, .export, .status, .search, .count].contains(configuration.command)
        ? DemoServer() : nil
    defer { demo?.stop() }
    if let demo { configuration.http.onlyPeer = try demo.start().description }
    if configuration.isDemo, ![.status, .deadLetters].contains(configuration.command) {
        monitor.log.write(
            .info, configuration.command.rawValue, "This is the demo: every story, comment and comic is made up.")
    }
    guard let task = configuration.task else { return try await operate(configuration, demo: demo, monitor: monitor) }
    return try await perform(task, configuration, monitor: monitor)
}

private func perform(_ task: DataTask, _ configuration: Configuration, monitor: Monitor) async throws -> ExitStatus {
    let log = monitor.log
    switch task {
    case .export(let options):
        // It may be waiting for whoever reads its output.
        let deadline = options.destination == nil ? .milliseconds(500) : Signals.deadline
        return try await interruptibly(named: "export", log: log, deadline: deadline) {
            try ExportCommand(state: configuration.state, options: options, log: log).run(until: $0)
        }
    case .get(let request):
        return try await onOwnThread(named: "get") {
            try GetCommand(configuration: configuration, target: request.target, printout: request.printout, log: log)
                .run()
        }
    case .ask(let question):
        return try await onOwnThread(named: "ask") {
            try AskCommand(question: question, configuration: configuration, log: log).run()
        }
    case .mcp(let command):
        return try await onOwnThread(named: "mcp") { try command.run(configuration: configuration, log: log) }
    case .audit(let sample):
        return try await onOwnThread(named: "audit") {
            try AuditCommand(configuration: configuration, sample: sample, log: log).run()
        }
    case .backfill(let request):
        return try await interruptibly(named: "backfill", log: log) {
            try BackfillCommand(request: request, configuration: configuration, monitor: monitor).run(until: $0)
        }
    case .importDump(let paths):
        return try await interruptibly(named: "import", log: log) {
            try ImportCommand(paths: paths, configuration: configuration, monitor: monitor).run(until: $0)
        }
    case .forget(let command):
        return try await interruptibly(named: "forget", log: log) {
            try command.run(configuration: configuration, monitor: monitor, until: $0)
        }
    }
}

/// For work that has an end, so that a signal leaves it unfinished.
private func interruptibly(
    named name: String, log: Log, deadline: Duration = Signals.deadline,
    _ work: @escaping @Sendable (StopSignal) throws -> ExitStatus
) async throws -> ExitStatus {
    let stop = StopSignal()
    let signals = Signals(raising: stop, log: log, interrupts: true, deadline: deadline)
    defer { withExtendedLifetime(signals) {} }
    do { return try await onOwnThread(named: name) { try work(stop) } } catch let interrupted as Interrupted {
        guard stop.isRaised else { throw Failure(.fatal, cause: "The order was cancelled.", remedy: "Run it again.") }
        log.write(.info, name, interrupted.message)
        return .interrupted(signal: signals.first)
    }
}

private func untilStopped(log: Log, _ work: (StopSignal) async throws -> ExitStatus) async throws -> ExitStatus {
    let stop = StopSignal()
    let signals = Signals(raising: stop, log: log)
    defer { withExtendedLifetime(signals) {} }
    return try await work(stop)
}

private func operate(_ configuration: Configuration, demo: DemoServer?, monitor: Monitor) async throws -> ExitStatus {
    switch configuration.command {
    case .run, .produce, .fetch, .materialize, .notify, .broker, .serve, .tail:
        if let alert = configuration.alerts?.tested {
            return try await onOwnThread(named: "notify") {
                try postSample(for: alert, http: configuration.webhookHTTP, log: monitor.log)
            }
        }
        if configuration.command == .serve {
            try await onOwnThread(named: "store") {
                do {
                    try upgradeStore(in: configuration.reader.store, log: monitor.log)
                } catch let failure as Failure where failure.kind == .transient && configuration.hasBrokers {
                    // In a stack the materializer is on its way.
                    monitor.log.write(.warning, "store", "\(failure) Waiting.")
                }
            }
        }
        var pipeline = Pipeline(configuration: configuration, monitor: monitor)
        return try await untilStopped(log: monitor.log) { stop in
            try await pipeline.checkStories()
            return try await pipeline.run(demo: demo, until: stop)
        }
    case .demoSite:
        return try await untilStopped(log: monitor.log) {
            try await serveDemoSite(configuration, monitor: monitor, until: $0)
        }
    case .backfill, .import, .forget, .export, .get, .audit, .search, .count, .mcp:
        preconditionFailure("These commands have a task")
    case .status:
        return try await onOwnThread(named: "status") { try StatusCommand(configuration, monitor: monitor).run() }
    case .deadLetters:
        return try await onOwnThread(named: "dead-letters") {
            try DeadLettersCommand(configuration, monitor: monitor).run()
        }
    case .health: return try await onOwnThread(named: "health") { try askForHealth(configuration) }
    }
}

/// Prints to stdout at once, whatever that is connected to.
@discardableResult func show(_ text: String) -> ExitStatus {
    Files.writeAll((text + "\n").bytes, to: STDOUT_FILENO)
    return .done
}
