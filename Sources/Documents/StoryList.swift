/// One of Hacker News's lists, in the site's order.
public struct StoryList: DocumentContent {
    public static let kind = "list"

    public struct Story: Codable, Hashable, Sendable, Identifiable {
        /// From 1.
        public var rank: Int
        public var id: Int
        public var type: String?
        public var state: ItemState
        public var title: String?
        public var url: String?
        public var by: String?
        public var score: Int?
        public var time: Timestamp?
        public var commentCount: Int?

        private enum CodingKeys: String, CodingKey {
            case rank, id, type, state, title, url, by, score, time
            case commentCount = "comment_count"
        }

        package init(rank: Int, id: Int, state: ItemState) { (self.rank, self.id, self.state) = (rank, id, state) }
    }

    public var list: String
    public var stories: [Story]
    /// False once the list is no longer configured. Otherwise nil.
    public var followed: Bool?

    package init(list: String, stories: [Story]) { (self.list, self.stories) = (list, stories) }
}

/// The newest stories and comments that match a query, newest first.
public struct Search: DocumentContent {
    public static let kind = "search"

    public struct Hit: Codable, Hashable, Sendable, Identifiable {
        public var id: Int
        public var threadID: Int?
        /// For a comment, its story's.
        public var title: String?
        public var url: String?
        public var by: String?
        public var time: Timestamp?
        public var text: String

        private enum CodingKeys: String, CodingKey {
            case id, title, url, by, time, text
            case threadID = "thread_id"
        }

        package init(id: Int, threadID: Int?, title: String?, url: String?, by: String?, time: Timestamp?, text: String)
        {
            (self.id, self.threadID, self.title, self.url) = (id, threadID, title, url)
            (self.by, self.time, self.text) = (by, time, text)
        }
    }

    public var query: String
    public var hits: [Hit]
    /// False once the search is no longer configured. Otherwise nil.
    public var followed: Bool?

    package init(query: String, hits: [Hit]) { (self.query, self.hits) = (query, hits) }
}
