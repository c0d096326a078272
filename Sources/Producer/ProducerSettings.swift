import Messages
import Support

package struct ProducerSettings: Sendable {
    package enum Comics: Equatable, Sendable {
        case none, all
        case latest(Int)
    }

    package enum Mode: Sendable {
        case forever
        /// One pass, ended as soon as the broker has it.
        case onceAlone
        /// One pass, by a process that also fetches and materializes it, and so decides when it has ended.
        case onceInPipeline
    }

    package var lists: [Slug] = []
    package var top = 500
    package var stories: [ItemID] = []
    package var comics = Comics.none
    package var searches: [String] = []
    package var feeds: [(name: Slug, interval: Duration)] = []
    package var pollInterval = Duration.seconds(10)
    package var sweepInterval = Duration.seconds(1800)
    package var retryFor = Duration.seconds(30)
    package var mode = Mode.forever
    /// Whether to wait for a materializer's mark, and so for what its store knows, before issuing anything.
    package var awaitsMark = false
    package var isDemo = false

    package init() {}

    var isSinglePass: Bool { mode != .forever }
    var comicInterval: Duration { pollInterval * 6 }
    var searchInterval: Duration { pollInterval * 3 }
}
