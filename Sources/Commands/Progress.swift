import Basics
import MachineCore
import Observability
import Platform

/// Shows the first pass: a bar on a terminal, a line now and then elsewhere, and a summary at the end.
struct Progress: Sendable {
    private static let redrawInterval = Duration.milliseconds(100)
    private static let lineInterval = Duration.seconds(10)

    let tracker: PassTracker
    let log: Log
    let configuration: Configuration
    private let began = Instant.now

    init(tracker: PassTracker, log: Log, configuration: Configuration) {
        (self.tracker, self.log, self.configuration) = (tracker, log, configuration)
    }

    /// Blocks until the pass is over, or one of the signals is raised.
    func watch(until signals: [StopSignal]) {
        let ends = signals + [tracker.finished]
        var nextLine = began + Self.lineInterval
        while !ends.contains(where: \.isRaised) {
            waitUntilReadable(
                ends.map(\.descriptor), atMost: log.isInteractive ? Self.redrawInterval : Self.lineInterval)
            guard configuration.command == .run else { continue }
            let (share, words) = Self.describe(tracker.totals, after: .now - began)
            let filled = Int(share * 20)
            log.setFooter("[\(String(repeating: "#", count: filled).filled(toWidth: 20))] \(words)")
            guard !log.isInteractive, .now >= nextLine, tracker.totals.readsDone > 0 else { continue }
            log.write(.info, "run", words)
            nextLine = .now + Self.lineInterval
        }
        log.setFooter("")
        if tracker.finished.isRaised, configuration.mode == .continuous {
            log.write(.info, "run", summary + " Following changes; Ctrl-C stops.")
        }
    }

    /// Says how a single pass ended.
    func conclude() throws(Failure) -> ExitStatus {
        let totals = tracker.totals
        let jobs = totals.jobs.counting("job")
        guard let problem = totals.firstProblem else {
            log.write(
                .info, configuration.command.rawValue, configuration.command == .run ? summary : "Published \(jobs).")
            return .done
        }
        guard
            !totals.succeeded.isEmpty || totals.hasPolledSource
                || (configuration.command == .produce && totals.jobs > 0)
        else {
            throw Failure(
                .fatal, cause: "Nothing could be fetched. \(problem)",
                remedy: "Check the network, and any URLs and feeds that you gave. `run --demo` needs no network.")
        }
        if configuration.command == .run { log.write(.info, "run", summary) }
        log.write(
            .warning, configuration.command.rawValue, "\(totals.problems.counting("problem")). The first: \(problem)")
        return .incomplete
    }

    private var summary: String {
        let totals = tracker.totals
        let kinds = totals.succeeded.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map { $1.counting($0) }
        return
            "Read \(kinds.isEmpty ? "nothing new" : kinds.joined(separator: ", ")) (\(totals.readsDone.counting("request"))) in "
            + "\((.now - began).spoken). Wrote \(totals.documentsWritten.counting("document")) to \(configuration.out)."
    }

    static func describe(_ totals: PassTracker.Totals, after elapsed: Duration) -> (share: Double, words: String) {
        guard totals.readsDone > 0 else { return (0, "Starting") }
        let share = Double(totals.readsDone) / Double(totals.readsDone + totals.readsLeft)
        let rate = Double(totals.readsDone) / max(elapsed.inSeconds, 0.001)
        let left = Duration.seconds(Double(totals.readsLeft) / rate)
        return (
            share,
            "\(Int(share * 100))%, \(totals.readsDone.counting("item")), \(Int(rate).grouped)/s, \(left.spoken) left"
        )
    }
}
