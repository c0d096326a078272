import Messages
import OutputFolder
import Service
import Support
import ThreadmillDocuments

/// Folds one batch into the store, within one transaction, and notes what follows from it.
struct Fold {
    /// What has to be looked at again because of the batch.
    struct Consequences: OptionSet {
        let rawValue: Int

        static let lists = Consequences(rawValue: 1 << 0)
        static let comics = Consequences(rawValue: 1 << 1)
        static let following = Consequences(rawValue: 1 << 2)
        static let status = Consequences(rawValue: 1 << 3)
        static let all: Consequences = [.lists, .comics, .following, .status]
    }

    let store: Store
    let editor: Editor
    let isDemo: Bool
    let now: Moment
    private(set) var consequences: Consequences = []
    private(set) var receipts: [Control] = []
    /// To be told once the batch has been delivered.
    private(set) var notes: [Note] = []

    init(store: Store, editor: Editor, isDemo: Bool, now: Moment) {
        (self.store, self.editor, self.isDemo, self.now) = (store, editor, isDemo, now)
    }

    mutating func apply(_ control: Control) throws {
        switch control.fact {
        case .listing: consequences.insert(.lists)
        case .sources: consequences.insert(.status)
        case .requested: break
        case .mark, .alarm, .followedThreads, .heldComics, .receipt: return
        }
        if try store.control(like: control.fact).map({ $0.stamp < control.stamp }) ?? true { try store.save(control) }
        notes.append(.settled(control.key, asOf: control.stamp, nil))
    }

    mutating func apply(_ snapshots: [Snapshot]) throws {
        var reads: [ItemID: [ThreadRead]] = [:]
        for snapshot in snapshots {
            switch snapshot.content {
            case .thread(let read): reads[read.root, default: []].append(read)
            case .comic(let comic, let picture):
                try apply(comic, picture: picture)
                settle(snapshot, .whole)
            case .feedPicture(let feed, let name, let picture):
                let path = PicturePath.feed(feed.description, picture: name, format: picture.format)
                try store.save(picture, at: path, owner: .feed(feed), name: name)
            case .search, .feed, .unchanged, .failure: try applyPoll(snapshot)
            }
        }
        // However many snapshots a thread has in the batch, it is rendered once.
        for (root, reads) in reads.sorted(by: { $0.key < $1.key }) { try apply(reads, to: root) }
        for snapshot in snapshots {
            guard case .thread(let read) = snapshot.content, read.isWhole else { continue }
            settle(snapshot, read.following.isFollowed ? try verdict(on: read) : nil)
        }
    }

    mutating func expire(_ root: ItemID) throws {
        guard var thread = try store.thread(root) else { return }
        let summary = try store.summary(of: root, rank: 0)
        thread.expire()
        try store.save(thread)
        try store.saveSummary(of: thread, document: nil)
        let changes = ChangeSet(expiring: root, title: summary.title, url: summary.url)
        try editor.revise(.thread(root.rawValue), as: Rendition(), changes: changes, at: now)
        consequences.insert(.lists)
    }

    private mutating func apply(_ reads: [ThreadRead], to root: ItemID) throws {
        let before = try store.thread(root)
        var thread = before ?? StoredThread(root: root)
        var hasChanged = before == nil
        for read in reads where thread.merge(read, at: now) { hasChanged = true }
        // The new stamps are stored even so, or an older read that is still on its way could win.
        guard hasChanged else { return try store.save(thread) }

        let walk = ThreadWalk(thread)
        if let walk { thread.prune(to: walk, at: now) }
        let document = walk.map { StoryThread($0, of: thread) }
        try store.save(thread)
        try store.saveSummary(of: thread, document: document)
        consequences.formUnion(
            before?.following.isFollowed == thread.following.isFollowed
                ? [.lists, .status] : [.lists, .status, .following])
        guard let walk, let document else { return }
        let changes = ChangeSet(
            from: before.flatMap(ThreadWalk.init), to: walk, title: document.title, url: document.url)
        try editor.revise(.thread(root.rawValue), as: Rendition(thread: document), changes: changes, at: now)
    }

    private mutating func apply(_ raw: RawComic, picture: Picture?) throws {
        var image = try store.comic(raw.id.rawValue)?.image
        if let picture, let url = raw.imageURL {
            let path = PicturePath.comic(raw.id.rawValue, url: url, format: picture.format)
            if let old = image, old != path { try store.removePicture(at: old) }
            if try store.picture(at: path) != picture.bytes {
                try store.save(picture, at: path, owner: .comic(raw.id), name: Digest(of: url))
            }
            image = path
        }
        let comic = Comic(raw, image: image, isDemo: isDemo)
        try store.save(raw, as: comic)
        try editor.revise(.comic(comic.id), as: Rendition(comic), at: now)
        consequences.insert(.comics)
    }

    /// A search or feed is replaced whole by a good reply, and left as it is by any other.
    private mutating func applyPoll(_ snapshot: Snapshot) throws {
        let subject = snapshot.subject
        let last = try store.control(like: .receipt(subject, Receipt()))
        guard last.map({ $0.stamp <= snapshot.asOf || $0.stamp > now }) ?? true else { return }
        var receipt = Receipt()
        if case .receipt(_, let stored) = last?.fact { receipt = stored }
        let (previousProblem, previouslyAnswered) = (receipt.problem, receipt.answeredAt)
        (receipt.answeredAt, receipt.problem, receipt.notBefore) = (min(snapshot.asOf, now), nil, nil)
        var verdict = Tally.Verdict.whole

        switch snapshot.content {
        case .search(let query, let hits):
            try store.save(snapshot)
            try editor.revise(.search(Slug(query: query).description), at: now)
            receipt.threads = hits.compactMap(\.thread).withoutRepeats()
        case .feed(let name, let page):
            try store.save(snapshot)
            let (held, used) = (try store.pictures(of: subject), Set(page.entries.compactMap(\.pictureName)))
            for path in held.filter({ !used.contains($0.key) }).values.sorted() { try store.removePicture(at: path) }
            try editor.revise(.feed(name.description), at: now)
            (receipt.validators, receipt.pictures) = (page.validators, held.keys.filter(used.contains).sorted())
            if page.unreadPictures > 0 {
                verdict = .partial("\(subject) lacks \(page.unreadPictures.counting("picture")).")
            }
        case .failure(_, let reason, let notBefore):
            (receipt.answeredAt, receipt.problem, receipt.notBefore) = (previouslyAnswered, reason, notBefore)
            verdict = .failed("\(subject) could not be read: \(reason).")
        case .unchanged, .thread, .comic, .feedPicture: break
        }
        settle(snapshot, verdict, isNews: receipt.problem != previousProblem)
        switch subject {
        case .thread, .comic: break  // The producer asks again for whatever does not arrive.
        case .search, .feed:
            let control = Control(.receipt(subject, receipt), stamp: snapshot.asOf)
            try store.save(control)
            receipts.append(control)
        }
    }

    private mutating func settle(_ snapshot: Snapshot, _ verdict: Tally.Verdict?, isNews: Bool = true) {
        notes.append(.settled(snapshot.subject.description, asOf: snapshot.asOf, verdict))
        switch verdict {
        case .partial(let problem), .failed(let problem): if isNews { notes.append(.log(.warning, problem)) }
        case .whole, nil: break
        }
    }

    private func verdict(on read: ThreadRead) throws -> Tally.Verdict {
        if let reason = read.failures[read.root] { return .failed("Story \(read.root) could not be read: \(reason).") }
        guard let (id, reason) = read.failures.min(by: { $0.key < $1.key }) else {
            // No read failed, but the thread may be past a limit, or a part of it lost on the way.
            return try store.isIncomplete(read.root) ? .partial("Thread \(read.root) has items missing.") : .whole
        }
        return .partial(
            "In thread \(read.root), \(read.failures.count.counting("item")) could not be read, such as \(id): \(reason)."
        )
    }
}
