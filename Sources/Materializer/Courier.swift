import Kafka
import Messages
import OutputFolder
import Support

/// Empties the outbox: publishes, writes the files, syncs, waits for the broker, and only then clears it.
///
/// A kill between any two steps leaves the postings in place, and the next start delivers them again.
struct Courier {
    /// Postings that can wait, such as a refill of the broker, are delivered this many at a time between batches.
    static let unhurriedPerRound = 32

    let store: Store
    let editor: Editor
    let disk: any Disk
    let publisher: any Publisher
    let topics: Topics

    func deliver(at now: Moment) throws -> [Note] {
        let postings = try store.postings(unhurried: Self.unhurriedPerRound)
        guard !postings.isEmpty else { return [] }
        var documents: [(key: DocumentKey, posting: Posting)] = []
        var unusedPictures: [String] = []
        // A picture is there before the document that names it, and goes after the last that did.
        for posting in postings {
            if let key = DocumentKey(path: posting.path) {
                documents.append((key, posting))
            } else if let bytes = try store.picture(at: posting.path) {
                try disk.write(bytes, to: posting.path)
            } else {
                unusedPictures.append(posting.path)
            }
        }
        documents.sort { $0.key < $1.key }

        var (tooLarge, events): (Set<Int>, Int) = ([], 0)
        for (index, (key, posting)) in documents.enumerated() {
            let (bytes, thread) = try editor.takeDocument(key, at: now)
            // The file first: if the disk is full, nothing is published over and over.
            if let bytes { try disk.write(bytes, to: key.path) } else { try disk.remove(key.path) }
            guard try posting.publishes || store.isPublishing(key.path) else { continue }
            if bytes?.count ?? 0 > Topic.maxRecordBytes {
                tooLarge.insert(index)
            } else {
                try publisher.send(record(for: key, value: bytes), token: index)
            }
            guard let changes = posting.changes else { continue }
            var event = Record(topic: topics[.changes], key: changes.root.description.bytes, value: nil)
            try changes.forEachEvent(of: thread, generation: store.generation) { json in
                event.value = json
                try publisher.send(event, token: index)
            }
            events += changes.changes.count
        }
        for path in unusedPictures { try disk.remove(path) }
        try disk.sync(postings.map(\.path))

        let letters = try tooLarge.union(publisher.flush()).sorted().map { letter(for: documents[$0].key) }
        for letter in letters { try publisher.send(letter.record(in: topics), token: 0) }
        if !letters.isEmpty { _ = try publisher.flush() }
        try store.clear(postings)
        return letters.map(Note.setAside) + [.delivered(documents: documents.map(\.posting.path), events: events)]
    }

    private func record(for key: DocumentKey, value: [UInt8]?) -> Record {
        switch key {
        case .thread(let id): Record(topic: topics[.threads], key: String(id).bytes, value: value)
        case .comic(let id): Record(topic: topics[.comics], key: String(id).bytes, value: value)
        case .search, .feed, .list, .comicIndex: Record(topic: topics[.lists], key: key.description.bytes, value: value)
        }
    }

    private func letter(for key: DocumentKey) -> DeadLetter {
        let cause = "\(key.path) is too large for its topic, so only its file was written"
        return DeadLetter(record(for: key, value: key.path.bytes), worker: "materializer", cause: cause)
    }
}
