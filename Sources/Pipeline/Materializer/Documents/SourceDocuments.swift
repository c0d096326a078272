import DocumentFormat
import Feeds
import JSON
import Model
import Primitives
import Sites
import Store
import ThreadmillDocuments

/// Stores what the sources other than items say, and makes their documents: comics, searches, feeds and lists.
struct SourceDocuments {
    /// Algolia has answered every query with no hits for days on end, so that is believed only after this long.
    static let maxBlankTime = Duration.days(14)
    /// A feed that had entries is believed to have none at this many replies in a row.
    static let emptyRepliesToBelieve = 3

    let store: Store
    let items: ItemCache
    let merge: Merge
    let reviser: DocumentReviser
    let ranks: RankRecorder

    // MARK: Taking snapshots in

    func take(_ snapshot: Snapshot, in turn: Turn) throws {
        guard let subject = snapshot.subject else { return }
        switch snapshot.content {
        case .comic(let comic, let picture):
            try save(comic, picture: picture, in: turn)
            complete(subject, asOf: snapshot.asOf, .whole, in: turn)
        case .feedPicture(let feed, let name, let picture):
            let path = PicturePath.feed(feed.description, picture: name, format: picture.format)
            try store.save(picture, at: path, owner: subject, name: name)
            // It may have come after the page that names it.
            try revise(subject.documentKey, in: turn)
        case .search, .feed, .unchanged, .failure: try takePoll(snapshot, of: subject, in: turn)
        case .items, .dump, .heartbeat: break
        }
    }

    private func save(_ raw: RawComic, picture: Picture?, in turn: Turn) throws {
        var image = try store.comic(raw.id.rawValue)?.image
        if let picture, let url = raw.imageURL {
            let path = PicturePath.comic(raw.id.rawValue, url: url, format: picture.format)
            if let old = image, old != path { try store.removePicture(at: old) }
            if try store.picture(at: path) != picture.bytes {
                try store.save(picture, at: path, owner: .comic(raw.id), name: Digest(of: url))
            }
            image = path
        }
        let comic = Comic(raw, image: image, isDemo: store.isDemo)
        try store.save(raw, as: comic)
        try reviser.revise(.comic(comic.id), fields: comic.fields(), in: turn)
        turn.staleSummaries.insert(.comics)
    }

    /// A search or feed is replaced whole by a good reply, and left as it is by any other.
    private func takePoll(_ received: Snapshot, of subject: Subject, in turn: Turn) throws {
        let last = try store.control(like: .pollState(subject, PollState()))
        guard last?.stamp ?? .distantPast <= received.asOf else { return }
        var previous = PollState()
        if case .pollState(_, let stored) = last?.fact { previous = stored }
        var state = previous
        state.answeredAt = turn.now.wall
        state.problem = nil
        state.retry = nil
        var verdict = ProgressUpdate.Verdict.whole

        let content = try reconciled(
            received.content, of: subject, state: &state, lastGoodAt: previous.answeredAt, in: turn)
        if let page = try page(in: content) {
            try store.save(Snapshot(content, asOf: received.asOf))
            let (held, pictures) = (try store.pictures(of: subject), page.pictures)
            for path in held.filter({ !pictures.used.contains($0.key) }).values.sorted() {
                try store.removePicture(at: path)
            }
            try revise(subject.documentKey, in: turn)
            let lost = pictures.expected.count { held[$0] == nil }
            // Only a full reply leads to another try at a picture.
            state.validators = lost == 0 ? page.validators : nil
            state.pictures = held.keys.filter(pictures.used.contains).sorted()
            state.threads = page.threads
            if pictures.unread + lost > 0 {
                verdict = .partial("\(subject) lacks \((pictures.unread + lost).counting("picture")).")
            }
        } else if case .failure(_, let reason, let retry) = content {
            state.answeredAt = previous.answeredAt
            state.problem = reason
            state.retry = retry
            verdict = .failed("\(subject) could not be read: \(reason).")
        }
        complete(subject, asOf: received.asOf, verdict, isNews: state.problem != previous.problem, in: turn)
        // For a comic, the producer asks again for whatever does not arrive.
        guard subject.kind.isPolled else { return }
        let control = Control(.pollState(subject, state), stamp: received.asOf)
        try store.save(control)
        turn.announcements.append(control)
    }

    /// Keeps a poor reply from replacing what the last one told.
    private func reconciled(
        _ content: Snapshot.Content, of subject: Subject, state: inout PollState, lastGoodAt: WallTime?, in turn: Turn
    ) throws -> Snapshot.Content {
        switch (content, try store.snapshot(of: subject)) {
        case (.search(let query, let hits), .search(let lastQuery, let known)) where query == lastQuery:
            if hits.isEmpty, !known.isEmpty, turn.now.wall - (lastGoodAt ?? turn.now.wall) < Self.maxBlankTime {
                return .failure(subject, reason: "the reply has no hits, so the last \(known.count) stand")
            }
            let earlier = Dictionary(known.map { ($0.id, $0) }) { first, _ in first }
            return .search(query, hits: hits.map { $0.filled(from: earlier[$0.id]) })
        case (.feed(_, let page), .feed(_, let known)) where page.entries.isEmpty && !known.entries.isEmpty:
            state.emptyReplies += 1
            guard state.emptyReplies < Self.emptyRepliesToBelieve else { return content }
            // A 304 must not stand for the empty reply, or it would never be counted again.
            state.validators = nil
            return .failure(subject, reason: "the reply has no entries, so the last \(known.entries.count) stand")
        case (.feed, _):
            state.emptyReplies = 0
            return content
        default: return content
        }
    }

    /// Says that a job has been answered, and logs what went wrong if that is news.
    private func complete(
        _ subject: Subject, asOf: Stamp, _ verdict: ProgressUpdate.Verdict, isNews: Bool = true, in turn: Turn
    ) {
        turn.reports.append(.progress(.completed(.document(subject), asOf: asOf, verdict)))
        switch verdict {
        case .partial(let problem), .failed(let problem):
            let fields = subject.documentKey.number.map { ["comic_id": $0] }
            if isNews { turn.log(.warning, problem, fields ?? [:]) }
        case .whole: break
        }
    }

    // MARK: Sources that are no longer configured

    /// Each list, search or feed that the producer no longer names keeps its last content, and says `followed: false`.
    func keepConfigured(_ names: Set<String>, in turn: Turn) throws {
        for key in try DocumentKind.all.filter(\.isConfigurable).flatMap(store.documents) {
            switch (names.contains(key.description), try store.isRetired(key)) {
            case (true, true): try store.reinstate(key)
            case (false, false):
                try revise(key, in: turn)
                try store.retire(key, at: turn.time)
            case (true, false), (false, true): continue
            }
            try revise(key, in: turn)
            turn.staleSummaries.insert(.lists)
            if key.kind == .list { try ranks.listsChanged(at: turn.now.wall) }
        }
    }

    /// Drops a source that has not been configured for as long as `--retain`.
    func expire(retired key: DocumentKey, in turn: Turn) throws {
        try store.reinstate(key)
        if key.kind == .list, let name = Slug(key.name) { try store.forgetControl(like: .listing(name, [])) }
        if let subject = key.polledSubject {
            try store.forgetSnapshot(of: subject)
            for path in try store.pictures(of: subject).values.sorted() { try store.removePicture(at: path) }
            // Its validators must go, or upstream would answer 304 if it were configured again.
            let blank = Control(.pollState(subject, PollState()), stamp: .distantPast)
            try store.save(blank)
            turn.announcements.append(blank)
        }
        try revise(key, in: turn)
    }

    // MARK: Making documents

    /// For any document but a thread.
    func revise(_ key: DocumentKey, in turn: Turn) throws { try reviser.revise(key, fields: fields(of: key), in: turn) }

    func fields(of key: DocumentKey) throws -> [UInt8]? {
        let isRetired = try key.kind.isConfigurable && store.isRetired(key)
        let fields = try isRetired && key.kind == .list ? frozenList(key) : content(of: key)?.fields()
        return fields.map { isRetired ? $0 + ",\"followed\":false".bytes : $0 }
    }

    private func content(of key: DocumentKey) throws -> (any WritableContent)? {
        switch key.kind {
        case .comic:
            return try key.number.flatMap(store.comic).map { Comic($0.raw, image: $0.image, isDemo: store.isDemo) }
        case .comicIndex:
            let comics = try store.comicIndex()
            return comics.isEmpty ? nil : ComicIndex(comics: comics)
        case .list:
            guard let name = Slug(key.name),
                case .listing(_, let roots) = try store.control(like: .listing(name, []))?.fact
            else {
                return nil
            }
            return StoryList(
                list: key.name, stories: try zip(1..., roots).map { try store.summary(of: $1, rank: $0, using: items) })
        default:
            guard let subject = key.polledSubject, let page = try store.snapshot(of: subject).flatMap(page) else {
                return nil
            }
            return page.document(picturePaths: try store.pictures(of: subject))
        }
    }

    /// A retired list keeps its last content, since its threads may expire before it does. Only a deletion changes it.
    private func frozenList(_ key: DocumentKey) throws -> [UInt8]? {
        guard let last = try store.content(of: key).flatMap({ try? JSONValue(parsing: "{".bytes + $0 + "}".bytes) })
        else { return nil }
        let stories = try (last["stories"].elements ?? []).map { story -> JSONValue in
            guard let id = story["id"].int.flatMap(ItemID.init), try isDeleted(id, by: story["by"].string) else {
                return story
            }
            let erased: [String: JSONValue] = [
                "state": .string(ItemState.deleted.rawValue), "title": .null, "url": .null, "by": .null,
            ]
            return .object((story.members ?? []).map { JSONValue.Member($0.key, erased[$0.key] ?? $0.value) })
        }
        return Array(
            JSONValue.fields(["list": last["list"], "stories": .array(stories)]).jsonBytes.dropFirst().dropLast())
    }

    /// Nil unless it is a good reply of a polled source.
    private func page(in content: Snapshot.Content) throws -> (any PolledPage)? {
        switch content {
        case .search(let query, let hits):
            SearchPage(query: query.text, hits: try hits.filter { try !isDeleted($0.id, by: $0.by) }.map(completing))
        case .feed(let name, let page): NamedFeedPage(name: name, page: page)
        case .items, .comic, .feedPicture, .unchanged, .failure, .dump, .heartbeat: nil
        }
    }

    private func isDeleted(_ id: ItemID, by author: String?) throws -> Bool {
        let row = try items[id]
        let isForgotten =
            merge.forgotten.contains(.item(id)) || author.map { merge.forgotten.contains(.user($0)) } == true
        return isForgotten || row.flags.contains(.deleted) || row.item?.isDeleted == true
    }

    /// The hit, with whatever it lacks taken from the items that are held.
    private func completing(_ hit: RawHit) throws -> RawHit {
        var hit = hit
        let row = try items[hit.id]
        hit.thread = hit.thread ?? row.placement?.thread
        hit.by = hit.by ?? row.item?.by
        hit.unixTime = hit.unixTime ?? row.item?.unixTime
        hit.text = hit.text ?? (row.isLive ? row.item?.text : nil)
        guard let thread = hit.thread else { return hit }
        guard try !isDeleted(thread, by: nil) else {
            hit.title = nil
            hit.url = nil
            return hit
        }
        // A story's own hit that has its title is believed to have no URL.
        if hit.title == nil || (hit.url == nil && thread != hit.id), let story = try items[thread].item {
            hit.title = hit.title ?? story.title
            hit.url = hit.url ?? story.url
        }
        return hit
    }
}
