/// A record on the `changes` topic. A thread's events, replayed in order, give exactly its live items.
public struct ChangeEvent: Codable, Hashable, Sendable {
    /// What happened. Later releases may add values, so this is no enum.
    public struct Kind: RawRepresentable, Codable, Hashable, Sendable {
        public let rawValue: String

        public init(rawValue: String) { self.rawValue = rawValue }

        /// The item became live in this thread.
        public static let added = Kind(rawValue: "added")
        /// Its title, URL or text changed, or it moved within the thread. See ``ChangeEvent/changed``.
        public static let edited = Kind(rawValue: "edited")
        /// It stopped being live, or left the thread.
        public static let removed = Kind(rawValue: "removed")
        /// The whole thread was dropped.
        public static let expired = Kind(rawValue: "expired")
    }

    public struct ThreadReference: Codable, Hashable, Sendable, Identifiable {
        public var id: Int
        public var title: String?
        public var url: String?
    }

    /// A story or comment. After `removed` and `expired` only `id` and `state` are set.
    public struct Item: Codable, Hashable, Sendable, Identifiable {
        public var id: Int
        public var state: ItemState
        public var by: String?
        public var time: Timestamp?
        public var text: String?
        public var html: String?
        public var links: [String]?
        /// Comments only.
        public var parent: Int?
        /// Comments only.
        public var depth: Int?
        /// Who is replied to. Comments only.
        public var parentBy: String?
        public var permalink: String?
        /// Stories only.
        public var type: String?
        /// Stories only.
        public var title: String?
        /// Stories only.
        public var url: String?
        /// Stories only.
        public var score: Int?

        private enum CodingKeys: String, CodingKey {
            case id, state, by, time, text, html, links, parent, depth, permalink, type, title, url, score
            case parentBy = "parent_by"
        }
    }

    public var schema: Int
    /// The same when an event is delivered twice.
    public var eventID: String
    public var kind: Kind
    /// True for the events of a thread's first read.
    public var initial: Bool
    /// False where a first read adds an item that is older than the pipeline's store. Nil in an event of release 0.1.
    public var news: Bool?
    /// For an edit, any of `title`, `url`, `text`, `parent` and `depth`. Nil in an event of release 0.1.
    public var changed: [String]?
    /// True if a backfill found this change to a thread that was held already. Otherwise nil.
    public var backfill: Bool?
    /// Set only if the thread's root is a comment. The story's own thread then has the same events.
    public var storyID: Int?
    /// The revision of the thread that first shows this change.
    public var revision: Int
    public var thread: ThreadReference
    public var item: Item

    private enum CodingKeys: String, CodingKey {
        case schema, kind, initial, news, changed, backfill, revision, thread, item
        case storyID = "story_id"
        case eventID = "event_id"
    }
}
