import Messages
import Support
import Upstream

/// Schedules the sources that a fetcher polls: searches and feeds.
///
/// Each has one job out at a time. The materializer's receipt ends it, and tells the next job what is held.
struct PollDesk: Sendable {
    private struct Poll {
        let subject: Subject
        /// As in `status.json`.
        let name: String
        let interval: Duration
        let order: @Sendable (Receipt) -> Job.Order
        var receipt = Receipt()
        var issuedAt: Moment?
        var isAnswered = false
    }

    private var polls: [Poll]
    /// After this a job is taken for lost.
    private let timeout: Duration
    private let repeats: Bool

    init(settings: ProducerSettings) {
        let searchInterval = max(settings.searchInterval, Algolia.pollSpacing * settings.searches.count)
        polls = settings.searches.map { query in
            let slug = Slug(query: query)
            return Poll(subject: .search(slug), name: "hn/searches/\(slug)", interval: searchInterval) { _ in
                .search(query: query)
            }
        }
        polls += settings.feeds.map { name, interval in
            Poll(subject: .feed(name), name: "feeds/\(name)", interval: interval) {
                .feed(name, validators: $0.validators, heldPictures: $0.pictures)
            }
        }
        timeout = .minutes(2) + settings.retryFor * 2
        repeats = !settings.isSinglePass
    }

    var nextDue: Moment { polls.map(due).min() ?? .distantFuture }
    var isAnswered: Bool { polls.allSatisfy(\.isAnswered) }

    /// Searches may bring threads to follow, so a pass is not issued until they have answered.
    var awaitsSearch: Bool { polls.contains { if case .search = $0.subject { !$0.isAnswered } else { false } } }

    var threads: [ItemID] { polls.flatMap(\.receipt.threads) }

    var statuses: [SourceStatus] {
        polls.map { poll in
            var status = SourceStatus(name: poll.name, interval: poll.interval)
            (status.answeredAt, status.problem) = (poll.receipt.answeredAt, poll.receipt.problem)
            return status
        }
    }

    mutating func takeDue(at now: Moment) -> [Job.Order] {
        polls.indices.filter { due(polls[$0]) <= now }.map { index in
            (polls[index].issuedAt, polls[index].isAnswered) = (now, false)
            return polls[index].order(polls[index].receipt)
        }
    }

    mutating func receive(_ receipt: Receipt, for subject: Subject, asOf: Moment) {
        guard let index = polls.firstIndex(where: { $0.subject == subject }) else { return }
        polls[index].receipt = receipt
        if let issuedAt = polls[index].issuedAt, asOf >= issuedAt { polls[index].isAnswered = true }
    }

    /// For when jobs may have been lost.
    mutating func forgetAsking() {
        for index in polls.indices { polls[index].issuedAt = nil }
    }

    private func due(_ poll: Poll) -> Moment {
        guard let issuedAt = poll.issuedAt else {
            return repeats ? poll.receipt.notBefore ?? .distantPast : .distantPast
        }
        guard repeats else { return .distantFuture }
        return max(
            issuedAt + (poll.isAnswered ? poll.interval : max(poll.interval, timeout)),
            poll.receipt.notBefore ?? issuedAt)
    }
}
