import Messages
import Support

package struct ProducerSettings: Sendable {
    package enum Comics: Equatable, Sendable {
        case none, all
        case latest(Int)
    }

    package enum Company: Sendable {
        /// `produce`. A single pass ends as soon as the broker has it.
        case alone
        /// `run`. It waits for its materializer's mark, and so for what the store knows, before issuing anything.
        case withMaterializer
    }

    package var lists: [Slug] = []
    package var top = 500
    package var stories: [ItemID] = []
    package var comics = Comics.none
    package var searches: [String] = []
    package var feeds: [(name: Slug, interval: Duration, definition: Digest)] = []
    package var pollInterval = Duration.seconds(10)
    package var sweepInterval = Duration.seconds(1800)
    package var retryFor = Duration.seconds(30)
    package var mode = RunMode.continuous
    package var company = Company.alone
    package var isDemo = false

    package init() {}

    /// For the log: what it follows, in words.
    package var summary: String {
        var parts = lists.map { "the first \(top.grouped) of \($0)" }
        if !stories.isEmpty { parts.append(stories.count.counting("chosen thread")) }
        if case .latest(let count) = comics { parts.append("the latest \(count.counting("comic"))") }
        if comics == .all { parts.append("every comic") }
        if !searches.isEmpty { parts.append(searches.count.counting("search")) }
        if !feeds.isEmpty { parts.append(feeds.count.counting("feed")) }
        return parts.isEmpty ? "only what is requested" : parts.joined(separator: ", ")
    }

    /// Two producers with the same digest follow the same things.
    var digest: Digest { Digest(of: "\(summary) \(stories) \(searches) \(feeds.map(\.name))") }
    var comicInterval: Duration { pollInterval * 6 }
    var searchInterval: Duration { pollInterval * 3 }
}
