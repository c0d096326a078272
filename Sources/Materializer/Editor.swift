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
        guard digest != last?.digest else { return false }
        // A store that is new, or restored from a backup, is behind the files, and a revision must never fall.
        let floor = try max(last?.revision ?? store.revisionFloor(), revisionOnDisk(of: key))
        try store.save(
            Edition(revision: floor + 1, updatedAt: Timestamp(unixSeconds: now.unixSeconds), digest: digest), of: key)
        var changes = changes
        changes?.revision = floor + 1
        try store.post(key.path, changes: changes)
        keptBytes += rendition.fields?.count ?? 0
        kept[key] = keptBytes <= Self.maxKeptBytes ? rendition : nil
        return true
    }

    /// The document's bytes, or nil if it is gone. A newer release may render it differently, which is a new revision.
    func takeDocument(_ key: DocumentKey, at now: Moment) throws -> (bytes: [UInt8]?, thread: StoryThread?) {
        let rendition = try kept[key] ?? render(key)
        if kept[key] == nil { _ = try store.transaction { try revise(key, as: rendition, at: now) } }
        kept[key] = nil
        if kept.isEmpty { keptBytes = 0 }
        guard let fields = rendition.fields, let edition = try store.edition(of: key) else { return (nil, nil) }
        let envelope = Envelope(revision: edition.revision, updatedAt: edition.updatedAt, isDemo: isDemo)
        return (envelope.document(kind: key.kind, fields: fields), rendition.thread)
    }

    private func render(_ key: DocumentKey) throws -> Rendition {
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

    private func revisionOnDisk(of key: DocumentKey) -> Int {
        disk.head(of: key.path, maxBytes: Envelope.headBytes).flatMap(Envelope.revision(inHead:)) ?? 0
    }
}
