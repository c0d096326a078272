import DocumentFormat
import JSON
import Model
import Primitives
import Store
import ThreadmillDocuments
import Wire

/// The events of a thread that an outlet has yet to be given. It holds no text: that is taken from the document as
/// they are sent, so an event that has waited cannot bring back what has been deleted since.
struct ChangeSet: Equatable {
    struct Change: Equatable {
        var kind: ChangeEvent.Kind
        let item: ItemID
        var state = ItemState.live
        var isNews = true
        /// It is part of the thread's first read.
        var isInitial = false
        /// A backfill found it, so it may be long past.
        var isFromBackfill = false
        /// Of an edit.
        var fields: [String] = []
    }

    /// What an `expired` event says of a thread that is gone.
    struct Farewell: Equatable {
        let title: String?
        let url: String?
        let story: ItemID?
    }

    var revision = 0
    var changes: [Change] = []
    var farewell: Farewell?

    var isEmpty: Bool { changes.isEmpty }

    /// These changes and then the later ones, as one step. An outlet that was away gets that, as changes between two
    /// polls merge.
    func followed(by later: ChangeSet) -> ChangeSet {
        guard later.changes.first?.kind != .expired else { return later }
        let expiry = changes.prefix { $0.kind == .expired }
        var merged = Array(changes.dropFirst(expiry.count))
        var indices = Dictionary(merged.indices.map { (merged[$0].item, $0) }) { first, _ in first }
        for change in later.changes {
            guard let index = indices[change.item] else {
                indices[change.item] = merged.count
                merged.append(change)
                continue
            }
            switch (merged[index].kind, change.kind) {
            case (.added, .edited): continue
            case (.edited, .edited): merged[index].fields = (merged[index].fields + change.fields).withoutRepeats()
            // Even an `added` may have been sent before a crash, so a removal always stands.
            default: merged[index] = change
            }
        }
        return ChangeSet(revision: later.revision, changes: expiry + merged, farewell: farewell)
    }

    /// - Parameters:
    ///   - root: The thread.
    ///   - thread: Its document now, unless it is gone.
    ///   - generation: Sets this store's events apart from another's, whose revisions may be the same.
    ///   - emit: Takes each event as JSON.
    func forEachEvent(of root: ItemID, in thread: ThreadRendering?, generation: String, emit: ([UInt8]) throws -> Void)
        rethrows
    {
        let story = thread?.story
        var common = JSONWriter()
        common.field("revision", revision)
        let storyID = story?.storyID ?? farewell?.story?.rawValue
        if storyID != nil || story?.type == "comment" { common.field("story_id", storyID) }
        let (title, url) = story.map { ($0.title, $0.url) } ?? (farewell?.title, farewell?.url)
        common.field(
            "thread",
            JSONValue.fields(["id": JSONValue(root.rawValue), "title": JSONValue(title), "url": JSONValue(url)]))

        let stops = thread?.walk.stops(at: Set(changes.map(\.item))) ?? [:]

        for change in changes {
            var json = JSONWriter(expectedBytes: 2048)
            json.object { json in
                json.field("schema", Envelope.schema)
                // A thread can expire and come back before an outlet hears of either.
                json.field(
                    "event_id",
                    "\(generation)-\(root)-\(change.item)-\(revision)\(change.kind == .expired ? "-expired" : "")")
                json.field("kind", change.kind.rawValue)
                json.field("news", change.isNews)
                json.field("changed", change.fields)
                json.field("initial", change.isInitial)
                if change.isFromBackfill { json.field("backfill", true) }
                json.splice(common.bytes)
                json.key("item")
                json.object { Self.writeItem(of: change, at: stops[change.item], story: story, to: &$0) }
            }
            try emit(json.bytes)
        }
    }

    private static func writeItem(
        of change: Change, at stop: ThreadWalk.Stop?, story: StoryThread?, to json: inout JSONWriter
    ) {
        guard change.state == .live, let stop, let story else {
            json.field("id", change.item.rawValue)
            return json.field("state", change.state)
        }
        if stop.lister == nil {
            story.writeStoryFields(to: &json)
        } else {
            ThreadRendering.writeMembers(of: stop, to: &json)
            json.field("permalink", ItemRecord.permalink(of: change.item.rawValue))
        }
        json.field("parent_by", stop.lister?.item?.by)
    }
}

extension ChangeSet.Change: WireValue {
    init(from wire: inout WireReader) throws(WireError) {
        try self.init(
            kind: ChangeEvent.Kind(rawValue: wire.read()), item: wire.read(), state: ItemState(rawValue: wire.read()),
            isNews: wire.read(), isInitial: wire.read(), isFromBackfill: wire.read(), fields: wire.read())
    }

    /// Field by field, since this runs for every item of a first read.
    func write(to wire: inout WireWriter) {
        kind.rawValue.write(to: &wire)
        item.write(to: &wire)
        state.rawValue.write(to: &wire)
        isNews.write(to: &wire)
        isInitial.write(to: &wire)
        isFromBackfill.write(to: &wire)
        fields.write(to: &wire)
    }
}

extension ChangeSet.Farewell: WireValue {
    init(from wire: inout WireReader) throws(WireError) {
        try self.init(title: wire.read(), url: wire.read(), story: wire.read())
    }

    func write(to wire: inout WireWriter) { wire.write(title, url, story) }
}

extension ChangeSet: WireMessage {
    static let family = Frame.Family.events

    init(from wire: inout WireReader) throws(WireError) {
        try self.init(revision: wire.read(), changes: wire.read(), farewell: wire.read())
    }

    func write(to wire: inout WireWriter) { wire.write(revision, changes, farewell) }
}
