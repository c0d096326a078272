import Markup
import Messages
import ThreadmillDocuments

// Raw records made documents. All cleaning happens here, so a better cleaner needs no new crawl.

extension StoryThread {
    package init(_ walk: ThreadWalk, of thread: StoredThread) {
        let (root, clean) = (walk.root, walk.root.cleanText)
        self.init(
            id: root.id.rawValue, type: root.type, state: root.state, title: root.title.map(PlainText.title),
            url: WebLink.checked(root.url), by: root.by, score: root.score, time: Timestamp(upstream: root.unixTime),
            text: clean.text, html: clean.html, links: clean.links,
            options: walk.options.map { PollOption(id: $0.id.rawValue, text: $0.cleanText.text, score: $0.score) },
            followed: thread.following.isFollowed,
            missing: Self.missing(from: walk, of: thread), comments: Self.comments(walk.comments))
    }

    /// An item that failed keeps its last good copy, and will be read again. Once the thread is given up, nothing will
    /// mend such an item, so that is listed too.
    private static func missing(from walk: ThreadWalk, of thread: StoredThread) -> [MissingItem] {
        let isFollowed = thread.following.isFollowed
        let unread = walk.missing.filter { !isFollowed || thread.failures[$0] != .retrying }.map {
            MissingItem(id: $0.rawValue, reason: thread.failures[$0]?.reason ?? "it has not been read")
        }
        guard thread.isGivenUp else { return unread }
        return unread + thread.rereadState.unrefreshed.sorted(by: <).map { MissingItem(id: $0.rawValue, reason: $1) }
    }

    /// Going backward, a comment has a live descendant exactly if the last one kept is deeper than it is.
    private static func comments(_ stops: [ThreadWalk.Stop]) -> [Comment] {
        var kept: [Comment] = []
        kept.reserveCapacity(stops.count)
        for stop in stops.reversed() {
            let state = stop.item.state
            guard state == .live || kept.last.map({ $0.depth > stop.depth }) == true else { continue }
            let clean = stop.item.cleanText
            kept.append(
                Comment(
                    id: stop.item.id.rawValue, parent: stop.parent.rawValue, depth: stop.depth, state: state,
                    by: stop.item.by, time: Timestamp(upstream: stop.item.unixTime), text: clean.text, html: clean.html,
                    links: clean.links))
        }
        kept.reverse()
        return kept
    }
}

extension Item {
    fileprivate var cleanText: CleanText {
        guard let text, isLive else { return .empty }
        return CleanText(markup: text)
    }
}
