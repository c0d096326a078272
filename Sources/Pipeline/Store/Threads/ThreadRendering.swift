import DocumentFormat
import JSON
import Markup
import Model
import Primitives
import ThreadmillDocuments

/// What has been worked out from a row's item, for as long as the row is cached and unchanged.
struct CommentRendering {
    /// Of what a document shows of it.
    var fingerprint: UInt64?
    /// Its members as JSON, at this place.
    var json: (members: [UInt8], parent: ItemID, depth: Int)?

    var bytes: Int { json?.members.count ?? 0 }
}

/// A thread's document. All cleaning happens on the way here, so a better cleaner needs no new crawl.
package struct ThreadRendering {
    /// A smaller thread is cleaned again sooner than its JSON is worth keeping.
    private static let minCommentsToKeep = 100

    package let walk: ThreadWalk
    /// Its `comments` are left empty.
    package let story: StoryThread

    package init(_ walk: ThreadWalk, of thread: ThreadRow) {
        let root = walk.root.item ?? Item(id: walk.root.id)
        let (heading, clean) = (StoryHeading(root, commentCount: nil), root.cleanText)
        let options = walk.options.compactMap(\.item).map {
            PollOption(id: $0.id.rawValue, text: $0.cleanText.text, score: $0.score)
        }
        var story = StoryThread(
            id: root.id.rawValue, type: root.type, state: root.state, title: heading.title, url: heading.url,
            by: root.by, score: root.score, time: Timestamp(upstream: root.unixTime), text: clean.text,
            html: clean.html, links: clean.links, options: options, followed: thread.life.isFollowed,
            missing: thread.missing, comments: [])
        story.storyID = thread.story?.rawValue
        story.commentCount = walk.liveCommentCount
        self.walk = walk
        self.story = story
    }

    /// The whole document as a value.
    package var whole: StoryThread {
        var thread = story
        thread.comments = walk.shownComments.compactMap(Comment.init)
        return thread
    }

    /// The members of the document, without its envelope.
    /// - Parameter mayChangeSoon: If so, a large thread's comments keep their JSON for the next time.
    package func fields(mayChangeSoon: Bool = false) -> [UInt8] {
        let keepsJSON = mayChangeSoon && walk.liveCommentCount >= Self.minCommentsToKeep
        // A comment has its text twice: plain, and as HTML.
        var json = JSONWriter(expectedBytes: 1024 + 2 * walk.estimatedBytes)

        story.writeStoryFields(to: &json)
        json.key("comments")
        json.array { json in
            for stop in walk.shownComments {
                json.object { Self.writeMembers(of: stop, to: &$0, keepingJSON: keepsJSON) }
            }
        }
        return json.bytes
    }

    /// Changes exactly when ``fields(mayChangeSoon:)`` does, and takes no cleaning of comments.
    package var fingerprint: Int {
        var json = JSONWriter()
        story.writeStoryFields(to: &json)
        var words = [Digest(of: json.bytes).low]
        for stop in walk.shownComments {
            // The order and the depths give each comment's parent.
            words.append(Self.fingerprint(of: stop.row))
            words.append(UInt64(stop.depth ?? 0))
        }
        return Digest(of: words.withUnsafeBytes(Array.init)).fingerprint
    }

    /// Writes the members of a comment as the document has it.
    package static func writeMembers(of stop: ThreadWalk.Stop, to json: inout JSONWriter, keepingJSON: Bool = false) {
        if let kept = stop.row.rendering.json, kept.parent == stop.lister?.id, kept.depth == stop.depth {
            return json.splice(kept.members)
        }
        guard let comment = Comment(stop), let parent = stop.lister?.id else { return }
        let start = json.bytes.count
        comment.writeFields(to: &json)
        if keepingJSON { stop.row.rendering.json = (Array(json.bytes[start...]), parent, comment.depth) }
    }

    private static func fingerprint(of row: ItemRow) -> UInt64 {
        if let known = row.rendering.fingerprint { return known }
        guard let item = row.item else { return 0 }
        let parts = [
            UInt64(item.id.rawValue), UInt64(truncatingIfNeeded: item.unixTime ?? 0), Digest(of: item.by ?? "").low,
            Digest(of: row.isLive ? item.text ?? "" : item.state.rawValue).low, row.isLive ? 1 : 0,
        ]
        let fingerprint = Digest(of: parts.withUnsafeBytes(Array.init)).low
        row.rendering.fingerprint = fingerprint
        return fingerprint
    }
}

extension Comment {
    /// Nil for the root.
    fileprivate init?(_ stop: ThreadWalk.Stop) {
        guard let item = stop.row.item, let parent = stop.lister?.id, let depth = stop.depth else { return nil }
        let clean = item.cleanText
        self.init(
            id: item.id.rawValue, parent: parent.rawValue, depth: depth, state: item.state, by: item.by,
            time: Timestamp(upstream: item.unixTime), text: clean.text, html: clean.html, links: clean.links)
    }
}

extension Digest {
    /// Enough of it to tell two versions of one thing apart, in a number that a column holds.
    package var fingerprint: Int { Int(truncatingIfNeeded: low) }
}
