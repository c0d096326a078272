import HTTPClient
import Messages
import Support

/// Something that can be asked of upstream.
package enum Resource: Hashable, Sendable {
    case item(ItemID)
    case list(Slug)
    case updates
    case newestItem
    /// Nil is the latest.
    case comic(ComicID?)
    case comicPicture(WebAddress)
    case search(query: String)
    case feed(Slug, Validators?)
    case feedPicture(Slug, WebAddress)

    package var source: SiteID {
        switch self {
        case .item, .list, .updates, .newestItem: .hackerNews
        case .comic, .comicPicture: .xkcd
        case .search: .algolia
        case .feed(let name, _), .feedPicture(let name, _): .feed(name)
        }
    }

    /// A larger reply is refused as soon as that shows.
    package var maxBytes: Int {
        switch self {
        case .item, .list, .updates, .newestItem, .comic: 1 << 20
        case .comicPicture, .feedPicture: 4 << 20  // What the embedded broker can carry.
        case .search, .feed: 8 << 20
        }
    }
}

/// A site. Each has its own share of the request pool, and is up or down by itself.
package enum SiteID: Hashable, Sendable, CustomStringConvertible {
    case hackerNews, xkcd, algolia
    case feed(Slug)

    package var description: String {
        switch self {
        case .hackerNews: "hn"
        case .xkcd: "xkcd"
        case .algolia: "algolia"
        case .feed(let name): "feed:\(name)"
        }
    }
}

/// A reply that made sense.
package enum Reply: Equatable, Sendable {
    case item(Item)
    case ids([ItemID])
    case comic(RawComic)
    case picture(Picture)
    case hits([RawHit])
    /// `skipped` counts entries with no ID, or a repeated one. `hint` names paths that lead nowhere in any entry.
    case feed(FeedPage, skipped: Int, hint: String?)
    case unchanged
}

package struct ReadFailure: Error, Equatable, Sendable {
    package enum Kind: String, Sendable {
        /// No answer came at all.
        case unreachable
        /// The site as a whole seems unwell: a server error, a broken connection, a login page.
        case serverError = "unwell"
        /// The site is well, but does not have this one thing just now.
        case absent
        /// Asking again would give the same.
        case refused
    }

    package let kind: Kind
    /// Reads after "could not be read:". It holds no URL and no secret.
    package let reason: String
    package let retryAfter: Duration?
    /// The site turned the request away, as it does when it is asked too much.
    package let isRefusal: Bool

    package init(_ kind: Kind, _ reason: String, retryAfter: Duration? = nil, isRefusal: Bool = false) {
        self.isRefusal = isRefusal
        self.kind = kind
        self.reason = reason
        self.retryAfter = retryAfter
    }
}

/// A wish to read something, with retries.
package struct Read: Equatable, Sendable {
    package let resource: Resource
    /// Comes back in the outcome. Of two reads with one priority, the lower owner goes first.
    package var owner = TaskID()
    package var priority: Priority
    /// How long after its first attempt it may still be retried.
    package var retryBudget: Duration

    package init(_ resource: Resource, priority: Priority = Priority(.news), retryBudget: Duration) {
        self.resource = resource
        self.priority = priority
        self.retryBudget = retryBudget
    }
}

/// How a ``Read`` ended.
package struct ReadResult: Equatable, Sendable {
    package let resource: Resource
    package let owner: TaskID
    package let result: Result<Reply, ReadFailure>

    package init(_ resource: Resource, owner: TaskID = TaskID(), result: Result<Reply, ReadFailure>) {
        self.resource = resource
        self.owner = owner
        self.result = result
    }
}
