import Support
import Synchronization

/// The work that this process has issued and seen settled. It ends `run --once`, and feeds the progress bar.
///
/// It holds only keys and counts. The work itself always travels through Kafka.
package final class Tally: Sendable {
    package enum Verdict: Sendable {
        case whole
        /// Written, but with something missing.
        case partial(String)
        case failed(String)
    }

    package struct Totals: Sendable {
        package var issued = 0
        /// How many of those are jobs rather than statements on `control`.
        package var jobs = 0
        package var settled = 0
        /// Settled work that gave something, by the part of its key before the colon.
        package var succeeded: [String: Int] = [:]
        package var problems = 0
        package var firstProblem: String?
        package var readsDone = 0
        /// An estimate.
        package var readsLeft = 0
        package var documentsWritten = 0
        /// The producer has issued all of its first pass.
        package var isIssued = false

        package var isSettled: Bool { isIssued && settled == issued }
    }

    private struct State {
        var totals = Totals()
        var awaited: [String: Moment] = [:]
        var written = Set<String>()
    }

    /// For documents that no job stands for, such as the comic index.
    private static let spareDocuments = 10_000

    private let state = Mutex(State())
    /// Raised when the first pass has been issued and settled.
    package let finished = StopSignal()

    package init() {}

    package var totals: Totals { state.withLock { $0.totals } }

    /// Only the first pass is counted, so the tally cannot grow without bound.
    package func expect(_ key: String, asOf stamp: Moment, isJob: Bool) {
        update { state in
            guard !state.totals.isIssued else { return }
            guard state.awaited.updateValue(stamp, forKey: key) == nil else { return }
            state.totals.issued += 1
            if isJob { state.totals.jobs += 1 }
        }
    }

    /// Work that nobody waits for, or that answers an older job, is passed over. A nil verdict counts as neither good nor bad.
    package func settle(_ key: String, asOf stamp: Moment, _ verdict: Verdict?) {
        update { state in
            guard let awaited = state.awaited[key], awaited <= stamp else { return }
            state.awaited[key] = nil
            state.totals.settled += 1
            if let verdict { Self.count(verdict, for: key, in: &state.totals) }
        }
    }

    /// Counts a read that the producer made itself.
    package func count(_ verdict: Verdict, for key: String) { update { Self.count(verdict, for: key, in: &$0.totals) } }

    package func allIssued() { update { $0.totals.isIssued = true } }

    /// A document that is written twice counts once. The count has a ceiling, since a process can run for years.
    package func wrote(documents paths: [String]) {
        update { state in
            guard state.written.count <= state.totals.issued + Self.spareDocuments else { return }
            state.written.formUnion(paths)
            state.totals.documentsWritten = state.written.count
        }
    }

    package func countRead() { state.withLock { $0.totals.readsDone += 1 } }
    package func setReadsLeft(_ count: Int) { state.withLock { $0.totals.readsLeft = count } }

    private func update(_ change: (inout State) -> Void) {
        let isSettled = state.withLock { state in
            change(&state)
            return state.totals.isSettled
        }
        if isSettled, !finished.isRaised { finished.raise() }
    }

    private static func count(_ verdict: Verdict, for key: String, in totals: inout Totals) {
        switch verdict {
        case .whole, .partial: totals.succeeded[String(key.prefix { $0 != ":" }), default: 0] += 1
        case .failed: break
        }
        switch verdict {
        case .whole: break
        case .partial(let problem), .failed(let problem):
            totals.problems += 1
            totals.firstProblem = totals.firstProblem ?? problem
        }
    }
}
