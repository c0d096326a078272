import JSON
import Markup
import Messages
import OutputFolder
import Support
import ThreadmillDocuments

// Raw records made documents. All cleaning happens here, so a better cleaner needs no new crawl.

extension StoryThread {
    init(_ walk: ThreadWalk, of thread: StoredThread) {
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

extension Timestamp {
    fileprivate init?(upstream seconds: Int?) {
        guard let seconds, Self.unixSecondsRange.contains(seconds) else { return nil }
        self.init(unixSeconds: seconds)
    }
}

extension Comic {
    /// xkcd serves each of these with the transcript of a comic two or three before it.
    private static let misplacedTranscripts = 1611...1677

    init(_ raw: RawComic, image: String?, isDemo: Bool) {
        func repaired(_ text: String) -> String { PlainText.tidied(PlainText.repairingDoubleEncoding(text)) }
        let hasTranscript = raw.transcript?.isEmpty == false && !Self.misplacedTranscripts.contains(raw.id.rawValue)
        self.init(
            id: raw.id.rawValue, title: raw.title.map { PlainText.titleWithoutElements(repaired($0)) },
            // What looks like markup in the alt text is part of the joke.
            alt: raw.alt.map(repaired), transcript: hasTranscript ? raw.transcript.map(repaired) : nil,
            date: Self.date(of: raw), imageURL: WebLink.checked(raw.imageURL), image: image,
            interactive: raw.imageURL == nil || raw.hasExtraParts,
            license: isDemo ? "Made up for Threadmill's demo" : "CC BY-NC 2.5, Randall Munroe, xkcd.com")
    }

    private static func date(of raw: RawComic) -> String? {
        guard let year = raw.year, let month = raw.month, let day = raw.day else { return nil }
        let date = zip([year, month, day], [4, 2, 2]).map { String($0).padded(toWidth: $1, with: "0") }.joined(
            separator: "-")
        return Timestamp(date + "T00:00:00Z") == nil ? nil : date
    }
}

extension Search {
    init(query: String, raw: [RawHit]) {
        let hits = raw.map { hit in
            Hit(
                id: hit.id.rawValue, threadID: hit.thread?.rawValue, title: hit.title.map(PlainText.title),
                url: WebLink.checked(hit.url), by: hit.by, time: Timestamp(upstream: hit.unixTime),
                text: CleanText(markup: hit.text ?? "").text)
        }
        self.init(query: query, hits: hits)
    }
}

extension Feed {
    /// - Parameters:
    ///   - name: The feed's.
    ///   - page: Its last good reply.
    ///   - pictures: The path of each picture that is held.
    init(name: Slug, page: FeedPage, pictures: [Digest: String]) {
        let entries = page.entries.map { entry in
            let members = (try? JSONValue(parsing: entry.fields.bytes))?.members ?? []
            return Entry(
                id: entry.id, title: entry.title.map(page.isHTML ? PlainText.title : PlainText.tidied),
                text: page.isHTML ? CleanText(markup: entry.text ?? "").text : PlainText.tidied(entry.text ?? ""),
                imageURL: WebLink.checked(entry.imageURL), image: entry.pictureName.flatMap { pictures[$0] },
                fields: Dictionary(members.map { ($0.key, FieldValue($0.value)) }) { $1 })
        }
        self.init(name: name.description, entries: entries)
    }
}
