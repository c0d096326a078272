/// How an item stands. Later releases may add values, so this is no enum.
public struct ItemState: RawRepresentable, Codable, Hashable, Sendable {
    public let rawValue: String

    public init(rawValue: String) { self.rawValue = rawValue }

    /// The only state in which an item has text and links.
    public static let live = ItemState(rawValue: "live")
    public static let deleted = ItemState(rawValue: "deleted")
    public static let dead = ItemState(rawValue: "dead")
    /// Its author has chosen to show it a few minutes late.
    public static let delayed = ItemState(rawValue: "delayed")
    /// In a list: the story has not been read yet.
    public static let pending = ItemState(rawValue: "pending")
    /// In a list: the story could not be read.
    public static let missing = ItemState(rawValue: "missing")
    /// In an event: the item left the thread.
    public static let moved = ItemState(rawValue: "moved")
    /// In an event: `--retain` dropped the thread.
    public static let expired = ItemState(rawValue: "expired")
}

/// A Hacker News story, job or poll with all its comments.
public struct StoryThread: DocumentContent, Identifiable {
    public static let kind = "thread"

    public var id: Int
    public var type: String?
    public var state: ItemState
    public var title: String?
    public var url: String?
    public var by: String?
    public var score: Int?
    public var time: Timestamp?
    public var permalink: String
    public var text: String
    public var html: String
    public var links: [String]
    /// Set only if this thread's root is a comment: the story that it is under.
    public var storyID: Int?
    public var options: [PollOption]
    /// False once the thread is no longer refreshed.
    public var followed: Bool
    /// False if anything is in ``missing``.
    public var complete: Bool
    public var missing: [MissingItem]
    /// How many comments are live.
    public var commentCount: Int
    /// In display order. One that is not live is here only if it has a live descendant.
    public var comments: [Comment]

    private enum CodingKeys: String, CodingKey {
        case id, type, state, title, url, by, score, time, permalink, text, html, links, options
        case followed, complete, missing, comments
        case commentCount = "comment_count"
        case storyID = "story_id"
    }

    package init(
        id: Int, type: String?, state: ItemState, title: String?, url: String?, by: String?, score: Int?,
        time: Timestamp?, text: String, html: String, links: [String], options: [PollOption], followed: Bool,
        missing: [MissingItem], comments: [Comment]
    ) {
        (self.id, self.type, self.state, self.title, self.url) = (id, type, state, title, url)
        (self.by, self.score, self.time, self.text, self.html, self.links) = (by, score, time, text, html, links)
        (self.options, self.followed, self.missing, self.comments) = (options, followed, missing, comments)
        permalink = ItemRecord.permalink(of: id)
        complete = missing.isEmpty
        commentCount = comments.count { $0.state == .live }
    }
}

public struct Comment: Codable, Hashable, Sendable, Identifiable {
    public var id: Int
    public var parent: Int
    /// 0 for a reply to the story.
    public var depth: Int
    public var state: ItemState
    public var by: String?
    public var time: Timestamp?
    public var text: String
    public var html: String
    public var links: [String]

    package init(
        id: Int, parent: Int, depth: Int, state: ItemState, by: String?, time: Timestamp?, text: String, html: String,
        links: [String]
    ) {
        (self.id, self.parent, self.depth, self.state, self.by, self.time) = (id, parent, depth, state, by, time)
        (self.text, self.html, self.links) = (text, html, links)
    }
}

public struct PollOption: Codable, Hashable, Sendable, Identifiable {
    public var id: Int
    public var text: String
    public var score: Int?

    package init(id: Int, text: String, score: Int?) { (self.id, self.text, self.score) = (id, text, score) }
}

/// An item that the thread lists but that has never been read. Its replies, if any, are unknown.
public struct MissingItem: Codable, Hashable, Sendable, Identifiable {
    public var id: Int
    /// For people. The wording may change.
    public var reason: String

    package init(id: Int, reason: String) { (self.id, self.reason) = (id, reason) }
}
