import Messages
import Support
import Upstream

/// The reads that make up one job, as a value. Each kind of job has one.
protocol Reading: Sendable {
    mutating func begin() -> Step
    /// Takes the outcome of a read that an earlier step asked for.
    mutating func absorb(_ outcome: Outcome, at now: Now) -> Step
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
    /// The last step has at least one finding.
    var isLast = false
    /// The reads that are still out are no longer wanted.
    var cancelsReads = false

    static func last(_ finding: Snapshot.Content, warning: String? = nil) -> Step {
        Step(findings: [finding], warning: warning, isLast: true)
    }

    /// The end of a job whose one indispensable read did not give what it should.
    static func failed(_ subject: Subject, _ outcome: Outcome, definition: Digest? = nil, at now: Now) -> Step {
        guard case .failure(let failure) = outcome.result else {
            return .last(.failure(subject, reason: "the reply is of another kind"))
        }
        let retry = failure.retryAfter.map { RetryAfter(now.wall + $0, definition: definition) }
        return .last(.failure(subject, reason: failure.reason, retry: retry))
    }
}
