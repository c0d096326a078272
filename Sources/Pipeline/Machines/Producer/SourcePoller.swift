import Model
import Primitives
import Requests
import Sites

/// The sources that the producer polls itself: when each is due, and how it last answered.
struct SourcePoller: Sendable {
    private struct Entry {
        let resource: Resource
        let interval: Duration
        var status: SourceStatus
        var due = Instant.distantPast
        var isInFlight = false
        var hasBeenPolled = false
        var failingSince: Instant?

        var site: SiteID { resource == .latestComic ? XKCD.id : .hackerNews }
    }

    private var entries: [Entry] = []
    /// When each source last answered an earlier producer.
    private var earlierAnswers: [String: WallTime] = [:]
    private let mode: RunMode

    init(settings: ProducerSettings) {
        mode = settings.mode
        for list in settings.lists { add(.list(list), named: "hn/lists/\(list)", every: settings.pollInterval) }
        if settings.isWholeSite { watchForChanges(every: settings.pollInterval) }
        if settings.comics != .none { add(.latestComic, named: "xkcd", every: settings.comicInterval) }
    }

    var nextDue: Instant { entries.lazy.filter { !$0.isInFlight }.map(\.due).min() ?? .distantFuture }
    var hasPolledAll: Bool { entries.allSatisfy(\.hasBeenPolled) }

    var statuses: [SourceStatus] {
        entries.map { entry in
            var status = entry.status
            status.answeredAt = status.answeredAt ?? earlierAnswers[status.name]
            return status
        }
    }

    /// Hacker News's sources that have failed at two polls or more. Without them, no thread is current.
    func problems(at now: Instant) -> [Problem] {
        entries.compactMap { entry in
            guard entry.site == .hackerNews, let since = entry.failingSince, now - since >= entry.interval
            else { return nil }
            return Problem(.stalled, entry.status.failure ?? "")
        }
    }

    /// Whether its first poll has ended, well or not.
    func hasBeenPolled(_ resource: Resource) -> Bool {
        entries.contains { $0.resource == resource && $0.hasBeenPolled }
    }

    func isInFlight(_ resource: Resource) -> Bool { entries.contains { $0.resource == resource && $0.isInFlight } }

    func isFailing(_ resource: Resource) -> Bool {
        entries.contains { $0.resource == resource && $0.status.problem != nil }
    }

    /// From now on it also polls `updates.json` and `maxitem.json`.
    mutating func watchForChanges(every interval: Duration) {
        guard !entries.contains(where: { $0.resource == .updates }) else { return }
        add(.updates, named: "hn/updates", every: interval)
        add(.newestItem, named: "hn/maxitem", every: interval)
    }

    mutating func restore(_ statuses: [SourceStatus]) {
        for status in statuses { earlierAnswers[status.name] = status.answeredAt ?? earlierAnswers[status.name] }
    }

    /// A poll that will come round again is not retried past its next turn.
    mutating func takeDue(at now: Instant, retryFor: Duration) -> [Read] {
        entries.indices.filter { !entries[$0].isInFlight && entries[$0].due <= now }.map { index in
            let interval = entries[index].interval
            entries[index].isInFlight = true
            entries[index].due = mode == .continuous ? now + interval : .distantFuture
            let retryBudget = mode == .continuous ? min(retryFor, interval * 0.8) : retryFor
            return Read(entries[index].resource, from: entries[index].site, retryBudget: retryBudget)
        }
    }

    /// Returns the source's name, and whether it has gone from answering to failing or back.
    mutating func finishPoll(_ resource: Resource, failure: ReadFailure?, at now: Now) -> (
        name: String, hasChanged: Bool
    )? {
        guard let index = entries.firstIndex(where: { $0.resource == resource }) else { return nil }
        var entry = entries[index]
        defer { entries[index] = entry }
        let hasChanged = (entry.status.problem == nil) != (failure == nil)
        entry.isInFlight = false
        entry.hasBeenPolled = true
        entry.status.problem = failure?.reason
        entry.failingSince = failure == nil ? nil : entry.failingSince ?? now.instant
        if failure == nil { entry.status.answeredAt = now.wall }
        if let wait = failure?.retryAfter { entry.due = max(entry.due, now.instant + wait) }
        return (entry.status.name, hasChanged)
    }

    private mutating func add(_ resource: Resource, named name: String, every interval: Duration) {
        entries.append(
            Entry(resource: resource, interval: interval, status: SourceStatus(name: name, interval: interval)))
    }
}
