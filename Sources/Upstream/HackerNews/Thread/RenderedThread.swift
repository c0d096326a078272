import DocumentFormat
import JSON
import Markup
import Messages
import ThreadmillDocuments

/// A thread's document as JSON. All cleaning happens on the way here, so a better cleaner needs no new crawl.
///
/// It remembers where each comment's bytes are, so that the next revision cleans only the comments that changed.
package struct RenderedThread: Sendable {
    private struct Fragment {
        /// In ``fields``, without the braces.
        let range: Range<Int>
        let placement: Placement
    }

    /// Its `comments` are left empty.
    package let story: StoryThread
    /// The members of the document, without its envelope.
    package let fields: [UInt8]
    private var fragments: [ItemID: Fragment]

    /// - Parameters:
    ///   - walk: Of `thread`.
    ///   - thread: What to render.
    ///   - previous: An earlier rendering of it.
    ///   - changed: Every item whose content has changed since that one.
    package init(
        _ walk: ThreadWalk, of thread: StoredThread, reusing previous: RenderedThread? = nil, changed: Set<ItemID> = []
    ) {
        let (shown, liveCount) = walk.shownComments
        var story = StoryThread(storyOf: walk, in: thread)
        story.commentCount = liveCount
        var fragments = [ItemID: Fragment](minimumCapacity: shown.count)
        var json = JSONWriter(
            expectedBytes: previous.map { $0.fields.count + 8192 }
                ?? walk.stops.reduce(1024) { $0 + 200 + ($1.item.text?.utf8.count ?? 0) * 2 })
        story.writeStoryFields(to: &json)
        json.key("comments")
        json.array { json in
            for index in shown {
                let (id, placement) = (walk.stops[index].item.id, walk.stops[index].placement)
                json.object { json in
                    let start = json.bytes.count
                    if let previous, let old = previous.fragments[id], old.placement == placement, !changed.contains(id)
                    {
                        json.splice(previous.fields[old.range])
                    } else {
                        Comment(walk.stops[index]).writeFields(to: &json)
                    }
                    fragments[id] = Fragment(range: start..<json.bytes.count, placement: placement)
                }
            }
        }
        self.story = story
        self.fragments = fragments
        fields = json.bytes
    }

    /// Writes an item as an event has it. Returns false if the document does not show that item.
    func writeEventFields(of id: ItemID, to json: inout JSONWriter) -> Bool {
        if id.rawValue == story.id {
            story.writeStoryFields(to: &json)
            json.field("parent_by", String?.none)
            return true
        }
        guard let fragment = fragments[id] else { return false }
        json.splice(fields[fragment.range])
        json.field("parent_by", fragment.placement.parentBy)
        json.field("permalink", ItemRecord.permalink(of: id.rawValue))
        return true
    }
}

extension ThreadWalk {
    /// The indices of the comments that a document shows: those that are live or have a live descendant.
    var shownComments: (indices: [Int], liveCount: Int) {
        var shown: [Int] = []
        var liveCount = 0
        var lastDepth = 0
        // Going backward, a comment has a live descendant exactly if the last one kept is deeper than it is.
        for index in comments.indices.reversed() {
            let (isLive, depth) = (stops[index].item.isLive, stops[index].placement.depth ?? 0)
            guard isLive || lastDepth > depth else { continue }
            shown.append(index)
            lastDepth = depth
            if isLive { liveCount += 1 }
        }
        return (shown.reversed(), liveCount)
    }
}
