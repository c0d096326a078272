/// A live story, job, poll or comment with its context: the value of a record on the `items` topic.
public struct ItemRecord: Codable, Hashable, Sendable, Identifiable {
    public static let kind = "item"

    public var id: Int
    public var type: String?
    public var state: ItemState
    /// A story has its own ID here.
    public var threadID: Int
    public var threadTitle: String?
    public var threadURL: String?
    /// Comments only.
    public var parent: Int?
    /// Who is replied to. Comments only.
    public var parentBy: String?
    /// 0 for a reply to the story. Comments only.
    public var depth: Int?
    public var by: String?
    public var time: Timestamp?
    /// Stories only.
    public var title: String?
    /// Stories only.
    public var url: String?
    /// The host of ``url`` in lower case, without a leading `www.`.
    public var domain: String?
    /// Stories only.
    public var score: Int?
    /// Stories only.
    public var commentCount: Int?
    public var text = ""
    public var html = ""
    public var links: [String] = []
    public var permalink: String

    private enum CodingKeys: String, CodingKey {
        case id, type, state, parent, depth, by, time, title, url, domain, score, text, html, links, permalink
        case threadID = "thread_id"
        case threadTitle = "thread_title"
        case threadURL = "thread_url"
        case parentBy = "parent_by"
        case commentCount = "comment_count"
    }

    package init(id: Int, threadID: Int) {
        self.id = id
        self.threadID = threadID
        state = .live
        permalink = Self.permalink(of: id)
    }

    package static func permalink(of id: Int) -> String { "https://news.ycombinator.com/item?id=" + String(id) }
}
