import JSON
import Messages
import OutputFolder
import Support
import ThreadmillDocuments

/// A document as the store now gives it.
struct Rendition {
    /// The content's fields as JSON. Nil if there is no such document.
    var fields: [UInt8]?
    /// For a thread's events.
    var thread: StoryThread?

    init(_ content: (any WritableContent)? = nil) { fields = content?.fields() }

    init(thread: StoryThread?) {
        self.thread = thread
        fields = thread.map { $0.fields(expectedBytes: $0.comments.reduce(1024) { $0 + 200 + $1.html.utf8.count * 2 }) }
    }
}

/// Makes documents from the store, and gives one a new revision exactly when its content has changed.
final class Editor {
    /// Renditions beyond this are made again at delivery, so that a batch cannot hold every thread in memory.
    static let maxKeptBytes = 12 << 20

    private let store: Store
    private let disk: any Disk
    private let isDemo: Bool
    private var kept: [DocumentKey: Rendition] = [:]
    private var keptBytes = 0

    init(store: Store, disk: any Disk, isDemo: Bool) {
        self.store = store
        self.disk = disk
        self.isDemo = isDemo
    }

    /// Call within a transaction. If the document has changed, it goes in the outbox with its events.
    /// - Returns: Whether it had changed.
    @discardableResult
    func revise(_ key: DocumentKey, as given: Rendition? = nil, changes: ChangeSet? = nil, at now: Moment) throws
        -> Bool
    {
        let rendition = try given ?? render(key)
        let (last, digest) = (try store.edition(of: key), rendition.fields.map { Digest(of: $0) })
        guard try digest != last?.digest || mayHaveBeenDropped(key, last) else { return false }
        // A store that is new, or restored from a backup, is behind the files and the topics. A revision must never fall.
        let floor = try max(
            last?.revision ?? store.revisionFloor(), disk.revision(of: key.path) ?? 0, store.number(.restoredFloor) ?? 0
        )
        var edition = Edition(revision: floor + 1, updatedAt: Timestamp(unixSeconds: now.unixSeconds), digest: digest)
        edition.size = rendition.fields.map { envelope(of: edition).fileSize(kind: key.kind, fields: $0) }
        try store.save(edition, of: key)
        var changes = changes
        changes?.revision = floor + 1
        try store.post(key.path, changes: changes)
        keptBytes += rendition.fields?.count ?? 0
        kept[key] = keptBytes <= Self.maxKeptBytes ? rendition : nil
        return true
    }

    /// What is to be delivered for a document in the outbox.
    enum Delivery {
        case document([UInt8], thread: StoryThread?)
        /// Its file is of a later revision than the store knows, so the file stands.
        case existingFile([UInt8])
        case gone
    }

    /// A newer release may render the document differently, which is a new revision.
    func takeDocument(_ key: DocumentKey, at now: Moment) throws -> Delivery {
        defer { if kept.isEmpty { keptBytes = 0 } }
        if kept[key] == nil, let file = try adoptLaterFile(of: key) { return .existingFile(file) }
        let rendition = try kept[key] ?? render(key)
        if kept[key] == nil { _ = try store.transaction { try revise(key, as: rendition, at: now) } }
        kept[key] = nil
        guard let fields = rendition.fields, var edition = try store.edition(of: key) else { return .gone }
        let bytes = envelope(of: edition).document(kind: key.kind, fields: fields)
        if edition.size != bytes.count + 1 {
            edition.size = bytes.count + 1
            try store.save(edition, of: key)
        }
        return .document(bytes, thread: rendition.thread)
    }

    /// The list as it is now, for keeping once it is no longer configured.
    func fields(of key: DocumentKey) throws -> [UInt8]? { try renderCurrent(key).fields }

    /// After a restore from a backup, a file can be newer than the store. The store takes its revision, and a thread is
    /// read again before its file is replaced. Any other document is made again from the store, as a new revision.
    private func adoptLaterFile(of key: DocumentKey) throws -> [UInt8]? {
        guard let last = try store.edition(of: key), let revision = disk.revision(of: key.path),
            revision > last.revision
        else { return nil }
        let file = disk.head(of: key.path, maxBytes: .max) ?? []
        // No content has the digest of a whole file, so the next rendering is a new revision.
        let edition = Edition(revision: revision, updatedAt: last.updatedAt, digest: Digest(of: file), size: file.count)
        return try store.transaction {
            try store.save(edition, of: key)
            guard case .thread(let id) = key, var thread = try ItemID(id).flatMap(store.thread), !thread.isExpired,
                (try? JSONValue(parsing: file)) != nil
            else { return nil }
            thread.distrust(until: thread.doubts.wholeReadAsOf)
            try store.saveDoubts(of: thread)
            return file.last == UInt8(ascii: "\n") ? file.dropLast() : file
        }
    }

    /// Whether it may have expired after the backup was made from which the store was restored.
    private func mayHaveBeenDropped(_ key: DocumentKey, _ last: Edition?) throws -> Bool {
        guard let last, last.digest != nil, try last.revision <= store.number(.restoredFloor) ?? 0 else { return false }
        return disk.size(of: key.path) == nil
    }

    private func envelope(of edition: Edition) -> Envelope {
        Envelope(revision: edition.revision, updatedAt: edition.updatedAt, isDemo: isDemo)
    }

    private func render(_ key: DocumentKey) throws -> Rendition {
        guard key.isConfigurable, let retirement = try store.retirement(of: key) else { return try renderCurrent(key) }
        var rendition = Rendition()
        rendition.fields = try (retirement.fields ?? renderCurrent(key).fields).map { $0 + ",\"followed\":false".bytes }
        return rendition
    }

    private func renderCurrent(_ key: DocumentKey) throws -> Rendition {
        switch key {
        case .thread(let id):
            guard let thread = try ItemID(id).flatMap(store.thread) else { return Rendition() }
            return Rendition(thread: ThreadWalk(thread).map { StoryThread($0, of: thread) })
        case .comic(let id):
            return Rendition(try store.comic(id).map { Comic($0.raw, image: $0.image, isDemo: isDemo) })
        case .comicIndex:
            let comics = try store.comicIndex()
            return Rendition(comics.isEmpty ? nil : ComicIndex(comics: comics))
        case .list(let name):
            guard let slug = Slug(name), case .listing(_, let roots) = try store.control(like: .listing(slug, []))?.fact
            else { return Rendition() }
            return Rendition(
                StoryList(list: name, stories: try zip(1..., roots).map { try store.summary(of: $1, rank: $0) }))
        case .search(let name):
            guard let slug = Slug(name), case .search(let query, let hits) = try store.snapshot(of: .search(slug))
            else { return Rendition() }
            return Rendition(Search(query: query, raw: hits))
        case .feed(let name):
            guard let slug = Slug(name), case .feed(_, let page) = try store.snapshot(of: .feed(slug)) else {
                return Rendition()
            }
            return Rendition(Feed(name: slug, page: page, pictures: try store.pictures(of: .feed(slug))))
        }
    }

}

extension Disk {
    /// Nil if there is no such file, or it does not begin as a document does.
    func revision(of path: String) -> Int? {
        head(of: path, maxBytes: Envelope.headBytes).flatMap(Envelope.revision(inHead:))
    }
}
