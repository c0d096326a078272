import Basics
import Glibc
import Kafka
import Observability
import Platform

let version = "0.1.0"

package enum ExitStatus: Int32, Sendable {
    case done = 0
    case failed = 1
    case wrongUsage = 2
    /// `--once` finished, but something could not be read.
    case incomplete = 3
}

/// The whole program.
package func runThreadmill(arguments words: [String]) async -> ExitStatus {
    guard !words.contains("--version") else {
        return show("threadmill \(version) (librdkafka \(KafkaSettings.libraryVersion))")
    }
    let wantsHelp = words.first == "help" || words.contains("--help") || words.contains("-h")
    let name = words.first == "help" ? words.dropFirst().first : words.first
    guard let command = name.flatMap(Command.init) else {
        guard !wantsHelp else { return show(Help.overview) }
        let hint = name.map { name in
            let nearest = name.nearest(among: Command.allCases.map(\.rawValue)) ?? "run"
            return name.hasPrefix("-")
                ? "A command must come before \(name)." : "Unknown command \(name). Did you mean \(nearest)?"
        }
        Files.writeAll(
            (hint.map { "error: \($0.printable)\n\n" } ?? "").bytes + (Help.overview + "\n").bytes, to: STDERR_FILENO)
        return .wrongUsage
    }
    guard !wantsHelp else { return show(Help.text(for: command)) }

    let arguments = Arguments(Array(words.dropFirst()), for: command, environment: Process.environment)
    let (format, level) = (arguments[Settings.logFormat], arguments[Settings.logLevel])
    var log = Log(format: format, threshold: level)
    do {
        let configuration = try Configuration(arguments)
        log = Log(format: format, threshold: level, secrets: configuration.secrets)
        if command != .health {
            for warning in configuration.warnings { log.write(.warning, command.rawValue, warning) }
        }
        return try await perform(configuration, monitor: Monitor(log: log))
    } catch {
        log.setFooter("")
        for line in "\(error)".split(separator: "\n") { log.write(.error, command.rawValue, String(line)) }
        return (error as? Failure)?.kind == .usage ? .wrongUsage : .failed
    }
}

private func perform(_ configuration: Configuration, monitor: Monitor) async throws -> ExitStatus {
    switch configuration.command {
    case .run, .produce, .fetch, .materialize, .broker, .serve, .demoSite:
        let stop = StopSignal()
        let signals = Signals(raising: stop, log: monitor.log)
        defer { withExtendedLifetime(signals) {} }
        if configuration.command == .demoSite {
            return try await serveDemoSite(configuration, monitor: monitor, until: stop)
        }
        return try await Pipeline(configuration: configuration, monitor: monitor).run(until: stop)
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
