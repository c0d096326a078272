import DocumentFormat
import JSON
import Model
import Primitives
import Store

/// Carries the store's changes to the files and the topics: writes, publishes, syncs, waits for the broker, and only
/// then moves its cursors. A kill between any two steps leaves them where they were, so all is delivered again.
final class Relay {
    /// An outlet's backlog is delivered this much at a time, between the new changes.
    static let backlogPerRound = (documents: 200, items: 2000, ranks: 2000)

    /// What one round has done.
    struct Round {
        var documents: [String] = []
        var events = 0
        var itemRecords = 0
        /// Their files are ahead of the store, or this release renders them differently. They need a new revision.
        var outdated: [DocumentKey] = []
    }

    private enum Origin {
        case document(DocumentKey)
        case record(Topic, key: Int)
    }

    private let store: Store
    private let items: ItemCache
    private let disk: any Disk
    private let publisher: any Publisher
    private let topics: Topics
    /// Whether the pipeline runs on, so that a thread may be delivered again and again.
    private let isFollowing: Bool
    /// Nil if nobody reads what is published.
    private var outlet: Outlet?
    /// The files show every change up to this, and so does the outlet but for its backlog.
    private var delivered: Int
    private var deliveredRank: Int?

    private var round = Round()
    private var renderings: [ItemID: ThreadRendering] = [:]

    /// What each token of this round stands for.
    private var origins: [Origin] = []
    private var tooLarge = Set<Int>()
    private var fileSizes: [(entry: Store.DocumentEntry, size: Int?)] = []
    private var threadsWithEvents: [ItemID] = []

    init(
        store: Store, items: ItemCache, disk: any Disk, publisher: any Publisher, topics: Topics, outlet: Outlet?,
        isFollowing: Bool
    ) throws {
        self.store = store
        self.items = items
        self.disk = disk
        self.publisher = publisher
        self.topics = topics
        self.outlet = outlet
        self.isFollowing = isFollowing
        delivered = try store.number(.filedChange) ?? 0
    }

    var hasBacklog: Bool {
        get throws { try outlet.map { try !$0.backlog.isEmpty || $0.rank < store.number(.lastRank) ?? 0 } ?? false }
    }

    /// - Parameters:
    ///   - renderings: Threads that are at hand, as the store has them.
    ///   - mending: Documents whose files must be written again.
    ///   - deadLetters: Takes what is too large for its topic.
    ///   - now: The time.
    ///   - beforePublishing: Called before the first revision is published or file is removed.
    func deliver(
        renderings: [ItemID: ThreadRendering], mending: [Store.DocumentEntry], deadLetters: DeadLetterSender,
        at now: WallTime, beforePublishing: () throws -> Void
    ) throws -> Round {
        let fresh = try delivered + 1..<store.latestChange + 1
        let (pictures, lastRank) = try (store.unfiledPictures(), store.number(.lastRank))
        guard try !fresh.isEmpty || !mending.isEmpty || !pictures.isEmpty || lastRank != deliveredRank || hasBacklog
        else {
            return Round()
        }
        self.renderings = renderings
        defer { reset() }

        try beforePublishing()

        // A picture is there before the document that names it, and goes after the last that did.
        let unusedPictures = try pictures.filter { path in
            guard let picture = try store.picture(at: path) else { return true }
            try disk.write(picture, to: path)
            return false
        }
        for entry in try store.documents(changedIn: fresh).sorted(by: { $0.key < $1.key }) {
            try deliver(entry, toFile: true, toOutlet: outlet != nil, isNew: true)
        }
        for entry in mending where !fresh.contains(entry.change) && !round.documents.contains(entry.key.path) {
            try deliver(entry, toFile: true, toOutlet: false, isNew: false)
        }
        for path in unusedPictures { try disk.remove(path) }
        if publisher.hasReaders(of: .items) { try publish(store.items(changedIn: fresh, limit: .max).map(\.id)) }
        var next = try outlet.map(deliverBacklog)
        next?.change = fresh.upperBound - 1
        next?.usedAt = now
        let rankFiles = try RankFiles(store: store, disk: disk).appendNewRecords()

        try disk.sync(pictures + fileSizes.map(\.entry.key.path) + rankFiles.map(\.path))
        try deadLetters.send(tooLarge.union(publisher.flush()).sorted().map { letter(for: origins[$0]) })
        // If a power cut undoes this, the same is only delivered twice.
        try store.transaction(isSynced: false) {
            try store.set(.filedChange, to: fresh.upperBound - 1)
            try store.markPicturesFiled()
            for (entry, size) in fileSizes where size != entry.version.size {
                try store.save(fileSize: size, of: entry)
            }
            for file in rankFiles { try store.save(file) }
            guard let next else { return }
            try store.save(next)
            for root in threadsWithEvents { try store.save(events: nil, of: root, for: next.name) }
        }
        outlet = next
        delivered = fresh.upperBound - 1
        deliveredRank = lastRank
        return round
    }

    private func reset() {
        round = Round()
        renderings = [:]
        origins = []
        tooLarge = []
        fileSizes = []
        threadsWithEvents = []
    }

    /// Publishes the next part of what the outlet has missed, and returns where it then stands.
    private func deliverBacklog(of outlet: Outlet) throws -> Outlet {
        var outlet = outlet
        let limits = Self.backlogPerRound
        let documents = try store.documents(changedIn: outlet.backlog, limit: limits.documents)
        let changed =
            publisher.hasReaders(of: .items) ? try store.items(changedIn: outlet.backlog, limit: limits.items) : []
        var end = outlet.backlog.upperBound
        if documents.count == limits.documents, let last = documents.last { end = min(end, last.change + 1) }
        if changed.count == limits.items, let last = changed.last { end = min(end, last.change + 1) }
        for entry in documents where entry.change < end {
            try deliver(entry, toFile: false, toOutlet: true, isNew: false)
        }
        try publish(changed.filter { $0.change < end }.map(\.id))
        outlet.backlog = end..<outlet.backlog.upperBound

        let lastRank = try min(store.number(.lastRank) ?? 0, outlet.rank + limits.ranks)
        guard lastRank > outlet.rank else { return outlet }
        for (_, rank) in publisher.hasReaders(of: .ranks) ? try store.ranks(numbered: outlet.rank + 1...lastRank) : [] {
            try send(rank.jsonBytes, to: .ranks, key: rank.id)
        }
        outlet.rank = lastRank
        return outlet
    }

    /// The file comes first: if the disk is full, nothing is published over and over.
    private func deliver(_ entry: Store.DocumentEntry, toFile: Bool, toOutlet: Bool, isNew: Bool) throws {
        let (key, version) = (entry.key, entry.version)
        let events = try toOutlet ? waitingEvents(of: key) : nil
        let (isFiled, isPublished) = (toFile && version.hasFile, toOutlet && publisher.hasReaders(of: key.kind.topic))
        guard version.fingerprint != DocumentReviser.foreignFingerprint, isFiled || isPublished || events != nil else {
            return
        }
        guard isNew || !version.hasFile || disk.revision(of: key.path) ?? 0 <= version.revision else {
            return round.outdated.append(key)
        }

        let thread = version.isGone ? nil : try key.threadID.flatMap(rendering)

        let fields =
            version.isGone || !(isFiled || isPublished)
            ? nil : try thread?.fields(mayChangeSoon: isFollowing) ?? store.content(of: key)
        var document = fields.map { store.envelope(of: version).document(kind: key.kind.name, fields: $0) }
        if !isNew, let size = version.size, let document, size != document.count + 1 {
            return round.outdated.append(key)
        }
        if isFiled {
            document?.append(UInt8(ascii: "\n"))
            if let document { try disk.write(document, to: key.path) } else { try disk.remove(key.path) }
            fileSizes.append((entry, document?.count))
            document?.removeLast()
        }
        round.documents.append(key.path)

        let token = origins.count
        origins.append(.document(key))
        if isPublished, document?.count ?? 0 > Topic.maxRecordBytes {
            tooLarge.insert(token)
        } else if isPublished {
            try publisher.send(
                ProducerRecord(topic: topics[key.kind.topic], key: key.recordKey.bytes, value: document), token: token)
        }
        guard let events, let root = key.threadID else { return }
        threadsWithEvents.append(root)
        round.events += events.changes.count
        guard publisher.hasReaders(of: .changes) else { return }
        var record = ProducerRecord(topic: topics[.changes], key: key.recordKey.bytes, value: nil)
        try events.forEachEvent(of: root, in: thread, generation: store.generation) { json in
            record.value = json
            try publisher.send(record, token: token)
        }
    }

    private func rendering(of root: ItemID) throws -> ThreadRendering? {
        try renderings[root] ?? store.rendering(of: root, using: items)
    }

    private func waitingEvents(of key: DocumentKey) throws -> ChangeSet? {
        guard let root = key.threadID, let name = outlet?.name else { return nil }
        return try store.events(of: root, for: name).map { try ChangeSet(decoding: $0) }
    }

    /// An item that has never had a record needs no tombstone.
    private func publish(_ ids: [ItemID]) throws {
        var maker = ItemRecordMaker(store: store)
        for id in ids {
            let row = try items[id]
            guard row.flags.contains(.wasPublished) else { continue }
            try send(maker.record(of: row)?.jsonBytes, to: .items, key: id.rawValue)
            round.itemRecords += 1
        }
        // It has nothing to write, and keeps the cache to its size.
        try items.flush()
    }

    private func send(_ value: [UInt8]?, to topic: Topic, key: Int) throws {
        try publisher.send(
            ProducerRecord(topic: topics[topic], key: String(key).bytes, value: value), token: origins.count)
        origins.append(.record(topic, key: key))
    }

    private func letter(for origin: Origin) -> DeadLetter {
        let (record, cause) =
            switch origin {
            case .document(let key):
                (
                    ProducerRecord(topic: topics[key.kind.topic], key: key.recordKey.bytes, value: key.path.bytes),
                    "\(key.path) is too large for its topic, so only its file was written"
                )
            case .record(let topic, let key):
                (
                    ProducerRecord(topic: topics[topic], key: String(key).bytes, value: nil),
                    "the record of item \(key) is too large for its topic"
                )
            }
        return DeadLetter(record, worker: "materializer", cause: cause)
    }
}
