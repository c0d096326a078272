import Kafka
import Service
import Support

/// Runs a worker's session again and again until it ends by itself.
///
/// A worker has one way to recover from a lost broker or a full disk: it starts over, as it would after a crash.
/// That path is therefore the one that is tested, and the one that runs.
package struct Supervisor: Sendable {
    package static let maxPause = Duration.seconds(4)
    /// How often a lasting problem is said again.
    package static let reminder = Duration.seconds(60)

    private let broker: Broker
    private let reporter: Reporter
    private let givesUp: Bool

    /// - Parameters:
    ///   - broker: For messages.
    ///   - reporter: Told of each problem.
    ///   - givesUp: Whether the first problem ends the run, as under `--once`.
    package init(broker: Broker, reporter: Reporter, givesUp: Bool) {
        self.broker = broker
        self.reporter = reporter
        self.givesUp = givesUp
    }

    /// - Parameters:
    ///   - stop: Ends the waiting between sessions.
    ///   - session: Blocks. It calls its argument once it is at work.
    package func run(until stop: StopSignal, session: @escaping @Sendable (_ started: () -> Void) throws -> Void)
        async throws
    {
        reporter.metrics.add(0, to: .restarts, reporter.worker)
        reporter.metrics.add(0, to: .deadLetters, reporter.worker)
        try await onOwnThread(named: reporter.worker) {
            var pause = Duration.milliseconds(250)
            var lastSaid: Moment?
            while !stop.isRaised {
                let began = Moment.now
                do {
                    return try session {
                        if lastSaid != nil { reporter.log(.info, "Working again.") }
                        lastSaid = nil
                        reporter.setProblem(nil)
                    }
                } catch {
                    guard let failure = error as? Failure ?? (error as? KafkaError).map(broker.explain) else {
                        throw error
                    }
                    if failure.kind == .passing, stop.isRaised { return }
                    guard failure.kind == .passing, !givesUp else { throw failure }
                    reporter.setProblem(error is KafkaError ? "waiting for the broker" : "cannot work; see the log")
                    reporter.metrics.add(1, to: .restarts, reporter.worker)
                    if lastSaid.map({ .now - $0 >= Self.reminder }) ?? true {
                        reporter.log(.warning, "\(failure) Waiting, and trying again.")
                        lastSaid = .now
                    }
                }
                pause = .now - began > Self.reminder ? .milliseconds(250) : min(pause * 2, Self.maxPause)
                stop.wait(atMost: pause)
            }
        }
    }
}

/// The message for a partition that waits at a record from a newer release.
package func describeHold(at record: Received, because error: some Error) -> String {
    "\(record.source) waits at offset \(record.offset), a record from a newer release: \(error). Upgrade this worker."
}
