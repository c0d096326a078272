import Basics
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
    }

    package let root: ItemID
    package var revision = 0
    let isInitial: Bool
    package let title: String?
    package let url: String?
    package private(set) var changes: [Change] = []

    /// Compares raw items, so that a better cleaner is not a flood of edits.
    package init(from before: ThreadWalk?, to after: ThreadWalk, title: String?, url: String?) {
        (root, isInitial, self.title, self.url) = (after.root.id, before == nil, title, url)
        var wasLive = [ItemID: Item](minimumCapacity: before?.reached.count ?? 0)
        before?.forEachItem { if $0.isLive { wasLive[$0.id] = $0 } }
        after.forEachItem { item in
            let old = wasLive.isEmpty ? nil : wasLive.removeValue(forKey: item.id)
            guard item.isLive else {
                if old != nil { changes.append(Change(kind: .removed, item: item.id, state: item.state)) }
                return
            }
            if let old, old.hasSameWords(as: item) { return }
            changes.append(Change(kind: old == nil ? .added : .edited, item: item.id, state: .live))
        }
        changes += wasLive.keys.sorted().map { Change(kind: .removed, item: $0, state: .moved) }
    }

    package init(expiring root: ItemID, title: String?, url: String?) {
        (self.root, isInitial, self.title, self.url) = (root, false, title, url)
        changes = [Change(kind: .expired, item: root, state: .expired)]
    }

    /// - Parameters:
    ///   - thread: The document at this revision.
    ///   - generation: Sets this store's events apart from another's, whose revisions may be the same.
    ///   - emit: Takes each event as JSON.
    package func forEachEvent(of thread: StoryThread?, generation: String, emit: ([UInt8]) throws -> Void) rethrows {
        var common = JSONWriter()
        common.field("initial", isInitial)
        common.field("revision", revision)
        common.field(
            "thread",
            JSONValue.fields(["id": JSONValue(root.rawValue), "title": JSONValue(title), "url": JSONValue(url)]))
        let comments = thread?.comments ?? []
        let (idStart, idEnd) = ("\(generation)-\(root)-", "-\(revision)")
        // Changes and comments are both in display order, so one pass over each is enough.
        var cursor = 0
        for change in changes {
            var item: (any WritableContent) = Stub(change: change)
            if change.state == .live, let thread {
                if change.item == root {
                    item = Story(thread: thread)
                } else if let index = comments[cursor...].firstIndex(where: { $0.id == change.item.rawValue }) {
                    (item, cursor) = (comments[index], index)
                }
            }
            var json = JSONWriter(expectedBytes: 2048)
            json.object { json in
                json.field("schema", Envelope.schema)
                json.field("event_id", idStart + change.item.description + idEnd)
                json.field("kind", change.kind.rawValue)
                json.splice(common.bytes)
                json.field("item", item)
            }
            try emit(json.bytes)
        }
    }

    private struct Stub: WritableContent {
        let change: Change

        func writeFields(to json: inout JSONWriter) {
            json.field("id", change.item.rawValue)
            json.field("state", change.state)
        }
    }

    private struct Story: WritableContent {
        let thread: StoryThread

        func writeFields(to json: inout JSONWriter) { thread.writeStoryFields(to: &json) }
    }
}

extension ThreadWalk {
    /// The story, then its comments.
    fileprivate func forEachItem(_ body: (Item) -> Void) {
        body(root)
        for stop in comments { body(stop.item) }
    }
}

extension ChangeSet.Change: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        try self.init(
            kind: ChangeEvent.Kind(rawValue: wire.read()), item: wire.read(), state: ItemState(rawValue: wire.read()))
    }

    package func write(to wire: inout WireWriter) { wire.write(kind.rawValue, item, state.rawValue) }
}

extension ChangeSet: WireMessage {
    package static let family = Wire.Family.storedChanges

    package init(from wire: inout WireReader) throws(WireError) {
        (root, revision, isInitial) = try (wire.read(), wire.read(), wire.read())
        (title, url, changes) = try (wire.read(), wire.read(), wire.read())
    }

    package func write(to wire: inout WireWriter) { wire.write(root, revision, isInitial, title, url, changes) }
}
