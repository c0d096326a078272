import JSON
import ThreadmillDocuments

/// A thread as Algolia's nested nodes. It is written without recursion, so no thread is too deep.
struct AlgoliaTree {
    private let thread: StoryThread

    init(_ thread: StoryThread) { self.thread = thread }

    /// The node of the story or of one of its comments, with all below it. Nil if the thread has no such item.
    func json(from id: Int) -> [UInt8]? {
        guard id != thread.id else { return nest(thread.comments[...], under: storyFields, at: -1) }
        guard let place = thread.comments.firstIndex(where: { $0.id == id }) else { return nil }
        let root = thread.comments[place]
        return nest(
            thread.comments[(place + 1)...].prefix { $0.depth > root.depth }, under: fields(of: root), at: root.depth)
    }

    private func nest(_ comments: ArraySlice<Comment>, under root: JSONValue, at rootDepth: Int) -> [UInt8] {
        var bytes: [UInt8] = []
        var openDepths: [Int] = []
        func open(_ fields: JSONValue, at depth: Int) {
            if bytes.last == UInt8(ascii: "}") { bytes.append(UInt8(ascii: ",")) }
            bytes += fields.jsonBytes.dropLast() + ",\"children\":[".utf8
            openDepths.append(depth)
        }
        func close(from depth: Int) {
            while let last = openDepths.last, last >= depth {
                bytes += "]}".utf8
                openDepths.removeLast()
            }
        }
        open(root, at: rootDepth)
        for comment in comments {
            close(from: comment.depth)
            open(fields(of: comment), at: comment.depth)
        }
        close(from: rootDepth)
        return bytes
    }

    private var storyFields: JSONValue {
        let node = node(
            id: thread.id, type: thread.type, state: thread.state, by: thread.by, time: thread.time, html: thread.html)
        guard thread.state == .live else { return node }
        return node.setting("title", to: JSONValue(thread.title)).setting("url", to: JSONValue(thread.url))
            .setting("points", to: JSONValue(thread.score)).setting(
                "options", to: .array(thread.options.map { JSONValue($0.id) }))
    }

    private func fields(of comment: Comment) -> JSONValue {
        node(
            id: comment.id, type: "comment", state: comment.state, by: comment.by, time: comment.time,
            html: comment.html
        )
        .setting("parent_id", to: JSONValue(comment.parent))
    }

    /// One that is not live has no author and no text. It only holds its children.
    private func node(id: Int, type: String?, state: ItemState, by: String?, time: Timestamp?, html: String)
        -> JSONValue
    {
        .fields([
            "id": JSONValue(id), "type": JSONValue(type), "author": JSONValue(state == .live ? by : nil),
            "created_at": JSONValue(time.map { $0.description.dropLast() + ".000Z" }),
            "created_at_i": JSONValue(time?.unixSeconds), "title": .null, "url": .null,
            "text": JSONValue(html.isEmpty ? nil : html), "points": .null, "parent_id": .null,
            "story_id": JSONValue(thread.storyID ?? thread.id), "options": .array([]),
        ])
    }
}
