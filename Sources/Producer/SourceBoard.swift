import Messages
import Support
import Upstream

/// The sources that the producer polls itself: when each is due, and how it last answered.
struct SourceBoard: Sendable {
    private struct Entry {
        let resource: Resource
        let interval: Duration
        var status: SourceStatus
        var due = Moment.distantPast
        var isInFlight = false
        var hasSettled = false
    }

    private var entries: [Entry] = []
    private let repeats: Bool

    init(settings: ProducerSettings) {
        repeats = !settings.isSinglePass
        for list in settings.lists { add(.list(list), named: "hn/lists/\(list)", every: settings.pollInterval) }
        if settings.comics != .none { add(.comic(nil), named: "xkcd", every: settings.comicInterval) }
    }

    var nextDue: Moment { entries.lazy.filter { !$0.isInFlight }.map(\.due).min() ?? .distantFuture }
    var statuses: [SourceStatus] { entries.map(\.status) }
    var isSettled: Bool { entries.allSatisfy(\.hasSettled) }

    func has(_ resource: Resource) -> Bool { entries.contains { $0.resource == resource } }
    /// Whether its first poll has ended, well or not.
    func hasSettled(_ resource: Resource) -> Bool { entries.contains { $0.resource == resource && $0.hasSettled } }
    func isFailing(_ resource: Resource) -> Bool {
        entries.contains { $0.resource == resource && $0.status.problem != nil }
    }
    func isInFlight(_ resource: Resource) -> Bool { entries.contains { $0.resource == resource && $0.isInFlight } }

    mutating func add(_ resource: Resource, named name: String, every interval: Duration) {
        entries.append(
            Entry(resource: resource, interval: interval, status: SourceStatus(name: name, interval: interval)))
    }

    /// Takes over the ages that an earlier producer published.
    mutating func restore(_ statuses: [SourceStatus]) {
        for index in entries.indices where entries[index].status.answeredAt == nil {
            entries[index].status.answeredAt = statuses.first { $0.name == entries[index].status.name }?.answeredAt
        }
    }

    /// A poll that will come round again is not retried past its next turn.
    mutating func takeDue(at now: Moment, retryFor: Duration) -> [Read] {
        entries.indices.filter { !entries[$0].isInFlight && entries[$0].due <= now }.map { index in
            let interval = entries[index].interval
            entries[index].isInFlight = true
            entries[index].due = repeats ? now + interval : .distantFuture
            return Read(entries[index].resource, patience: repeats ? min(retryFor, interval * 0.8) : retryFor)
        }
    }

    /// Returns the source's name, and whether it has gone from answering to failing or back.
    mutating func settle(_ resource: Resource, failure: ReadFailure?, at now: Moment) -> (
        name: String, hasTurned: Bool
    )? {
        guard let index = entries.firstIndex(where: { $0.resource == resource }) else { return nil }
        let hasTurned = (entries[index].status.problem == nil) != (failure == nil)
        (entries[index].isInFlight, entries[index].hasSettled) = (false, true)
        entries[index].status.problem = failure?.reason
        if failure == nil { entries[index].status.answeredAt = now }
        if let wait = failure?.retryAfter { entries[index].due = max(entries[index].due, now + wait) }
        return (entries[index].status.name, hasTurned)
    }
}
