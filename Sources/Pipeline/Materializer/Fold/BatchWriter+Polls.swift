import Messages
import OutputFolder
import Support

extension BatchWriter {
    /// A search or feed is replaced whole by a good reply, and left as it is by any other.
    mutating func applyPoll(_ snapshot: Snapshot) throws {
        let subject = snapshot.subject
        let last = try store.control(like: .pollState(subject, PollState()))
        guard last?.stamp ?? .distantPast <= snapshot.asOf else { return }
        var previous = PollState()
        if case .pollState(_, let stored) = last?.fact { previous = stored }
        var pollState = previous
        pollState.answeredAt = now
        pollState.problem = nil
        pollState.retry = nil
        var verdict = ProgressUpdate.Verdict.whole

        switch snapshot.content {
        case .search(let query, let hits):
            try store.save(snapshot)
            try reviser.revise(.search(Slug(query: query).description), at: now)
            pollState.threads = hits.compactMap(\.thread).withoutRepeats()
        case .feed(let name, let page):
            try store.save(snapshot)
            let (held, used) = (try store.pictures(of: subject), Set(page.entries.compactMap(\.pictureName)))
            for path in held.filter({ !used.contains($0.key) }).values.sorted() { try store.removePicture(at: path) }
            try reviser.revise(.feed(name.description), at: now)
            let lost = page.expectedPictures.count { held[$0] == nil }
            // Only a full reply leads to another try at a picture.
            pollState.validators = lost == 0 ? page.validators : nil
            pollState.pictures = held.keys.filter(used.contains).sorted()
            if page.unreadPictures + lost > 0 {
                verdict = .partial("\(subject) lacks \((page.unreadPictures + lost).counting("picture")).")
            }
        case .failure(_, let reason, let retry):
            pollState.answeredAt = previous.answeredAt
            pollState.problem = reason
            pollState.retry = retry
            verdict = .failed("\(subject) could not be read: \(reason).")
        case .unchanged, .thread, .comic, .feedPicture: break
        }
        complete(subject, asOf: snapshot.asOf, verdict, isNews: pollState.problem != previous.problem)
        switch subject {
        case .thread, .comic: break  // The producer asks again for whatever does not arrive.
        case .search, .feed:
            let control = Control(.pollState(subject, pollState), stamp: snapshot.asOf)
            try store.save(control)
            pollStates.append(control)
        }
    }

    /// Stores the producer's sources. Each list, search or feed that they no longer name keeps its last content, and
    /// says `followed: false`.
    mutating func adopt(sources control: Control) throws {
        guard case .sources(let statuses, _) = control.fact else { return }
        try store.save(control)
        let configured = Set(statuses.map(\.name))
        for key in try DocumentKey.configurableFolders.flatMap(store.documents) {
            switch (configured.contains(key.description), try store.retirement(of: key) != nil) {
            case (true, true): try store.reinstate(key)
            case (false, false):
                // A list is made from its threads, which may expire before it does.
                let frozen = if case .list = key { try reviser.fields(of: key) } else { [UInt8]?.none }
                try store.retire(key, at: retentionTime, frozen: frozen)
            case (true, false), (false, true): continue
            }
            try reviser.revise(key, at: now)
            staleSummaries.insert(.lists)
        }
    }

    /// Drops a source that has not been configured for as long as `--retain`.
    mutating func expire(retired key: DocumentKey) throws {
        try store.reinstate(key)
        var subject: Subject?
        switch key {
        case .list(let name): if let slug = Slug(name) { try store.forgetControl(like: .listing(slug, [])) }
        case .search(let name): subject = Slug(name).map(Subject.search)
        case .feed(let name): subject = Slug(name).map(Subject.feed)
        case .thread, .comic, .comicIndex: break
        }
        if let subject {
            try store.forgetSnapshot(of: subject)
            for path in try store.pictures(of: subject).values.sorted() { try store.removePicture(at: path) }
            // Its validators must go, or upstream would answer 304 if it were configured again.
            let blank = Control(.pollState(subject, PollState()), stamp: .distantPast)
            try store.save(blank)
            pollStates.append(blank)
        }
        try reviser.revise(key, at: now)
    }
}
