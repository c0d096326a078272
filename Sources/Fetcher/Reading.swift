import Messages
import Support
import Upstream

/// The reads that make up one job, as a value. Each kind of job has one.
protocol Reading: Sendable {
    mutating func begin() -> Step
    /// Takes the outcome of a read that an earlier step asked for.
    mutating func absorb(_ outcome: Outcome, at now: Moment) -> Step
    /// A guess, for the progress bar.
    var readsLeft: Int { get }
}

extension Reading {
    var readsLeft: Int { 1 }
}

/// What a ``Reading`` does next.
struct Step {
    var reads: [Read] = []
    /// To be published, in this order.
    var findings: [Snapshot.Content] = []
    var warning: String?
    var isLast = false

    static func last(_ finding: Snapshot.Content, warning: String? = nil) -> Step {
        Step(findings: [finding], warning: warning, isLast: true)
    }

    /// The end of a job whose one indispensable read did not give what it should.
    static func failed(_ subject: Subject, _ outcome: Outcome, at now: Moment) -> Step {
        guard case .failure(let failure) = outcome.result else {
            return .last(.failure(subject, reason: "the reply is of another kind", notBefore: nil))
        }
        return .last(.failure(subject, reason: failure.reason, notBefore: failure.retryAfter.map { now + $0 }))
    }
}
