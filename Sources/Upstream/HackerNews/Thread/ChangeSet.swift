import DocumentFormat
import JSON
import Messages
import ThreadmillDocuments

/// The events of one revision of a thread. It names the items; their text is taken from the document as they are sent.
package struct ChangeSet: Equatable, Sendable {
    package struct Change: Equatable, Sendable {
        package let kind: ChangeEvent.Kind
        package let item: ItemID
        package let state: ItemState
        var isNews = true
        /// Of an edit.
        package var fields: [String] = []
    }

    package let root: ItemID
    package var revision = 0
    let isInitial: Bool
    package let title: String?
    package let url: String?
    /// If the root is a comment.
    private(set) var storyID: Int?
    package private(set) var changes: [Change] = []

    /// Compares raw items, so that a better cleaner is not a flood of edits.
    /// - Parameters:
    ///   - before: Nil for a first read.
    ///   - after: The thread now.
    ///   - story: As the document has it now.
    ///   - newsSince: In a first read, an item that was posted earlier is no news.
    package init(from before: ThreadWalk?, to after: ThreadWalk, story: StoryThread, newsSince: Timestamp) {
        root = after.root.id
        isInitial = before == nil
        title = story.title
        url = story.url
        storyID = story.storyID
        for stop in after.stops {
            let item = stop.item
            guard let old = before?[item.id], old.item.isLive else {
                let isNews = !isInitial || item.unixTime ?? .min >= newsSince.unixSeconds
                if item.isLive { changes.append(Change(kind: .added, item: item.id, state: .live, isNews: isNews)) }
                continue
            }
            guard item.isLive else {
                changes.append(Change(kind: .removed, item: item.id, state: item.state))
                continue
            }
            var fields = item.editedFields(since: old.item)
            if stop.placement.parent != old.placement.parent { fields.append("parent") }
            if stop.placement.depth != old.placement.depth { fields.append("depth") }
            if !fields.isEmpty { changes.append(Change(kind: .edited, item: item.id, state: .live, fields: fields)) }
        }
        let gone = before?.stops.filter { after[$0.item.id] == nil && $0.item.isLive } ?? []
        changes += gone.map(\.item.id).sorted().map { Change(kind: .removed, item: $0, state: .moved) }
    }

    package init(expiring root: ItemID, title: String?, url: String?, story: ItemID?) {
        self.root = root
        self.title = title
        self.url = url
        isInitial = false
        storyID = story?.rawValue
        changes = [Change(kind: .expired, item: root, state: .expired)]
    }

    /// - Parameters:
    ///   - thread: The document at this revision.
    ///   - generation: Sets this store's events apart from another's, whose revisions may be the same.
    ///   - emit: Takes each event as JSON.
    package func forEachEvent(of thread: RenderedThread?, generation: String, emit: ([UInt8]) throws -> Void) rethrows {
        var common = JSONWriter()
        common.field("initial", isInitial)
        common.field("revision", revision)
        if storyID != nil || thread?.story.type == "comment" { common.field("story_id", storyID) }
        common.field(
            "thread",
            JSONValue.fields(["id": JSONValue(root.rawValue), "title": JSONValue(title), "url": JSONValue(url)]))
        let (idStart, idEnd) = ("\(generation)-\(root)-", "-\(revision)")
        for change in changes {
            var json = JSONWriter(expectedBytes: 2048)
            json.object { json in
                json.field("schema", Envelope.schema)
                json.field("event_id", idStart + change.item.description + idEnd)
                json.field("kind", change.kind.rawValue)
                json.field("news", change.isNews)
                json.field("changed", change.fields)
                json.splice(common.bytes)
                json.key("item")
                json.object { json in
                    if change.state == .live, thread?.writeEventFields(of: change.item, to: &json) == true { return }
                    json.field("id", change.item.rawValue)
                    json.field("state", change.state)
                }
            }
            try emit(json.bytes)
        }
    }
}

extension ChangeSet.Change: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        try self.init(
            kind: ChangeEvent.Kind(rawValue: wire.read()), item: wire.read(), state: ItemState(rawValue: wire.read()))
        guard wire.version >= 2 else { return }
        isNews = try wire.read()
        fields = try wire.read()
    }

    /// Field by field, since this runs for every item of a first read.
    package func write(to wire: inout WireWriter) {
        kind.rawValue.write(to: &wire)
        item.write(to: &wire)
        state.rawValue.write(to: &wire)
        isNews.write(to: &wire)
        fields.write(to: &wire)
    }
}

extension ChangeSet: WireMessage {
    package static let family = Wire.Family.storedChanges
    package var version: Int { 2 }

    package init(from wire: inout WireReader) throws(WireError) {
        root = try wire.read()
        revision = try wire.read()
        isInitial = try wire.read()
        title = try wire.read()
        url = try wire.read()
        changes = try wire.read()
        if wire.version >= 2 {
            storyID = try wire.read()
        } else {
            for index in changes.indices { changes[index].isNews = !isInitial }
        }
    }

    package func write(to wire: inout WireWriter) {
        wire.write(root, revision, isInitial, title, url, changes, storyID)
    }
}
