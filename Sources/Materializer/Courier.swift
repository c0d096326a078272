import Kafka
import Messages
import OutputFolder
import Support
import ThreadmillDocuments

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
    let deadLetters: DeadLetterSender

    /// What one round has done.
    struct Round {
        var documents: [String] = []
        var events = 0
        var deadLetters: [DeadLetter] = []
        /// Files were found to be ahead of the store, so more threads are in doubt.
        var hasAdoptedFiles = false
    }

    /// - Parameters:
    ///   - now: The time.
    ///   - beforePublishing: Called once revisions are settled, before any of them is published.
    func deliver(at now: Moment, beforePublishing: () throws -> Void) throws -> Round {
        var round = Round()
        let postings = try store.postings(unhurried: Self.unhurriedPerRound)
        guard !postings.isEmpty else { return round }
        var documents: [(key: DocumentKey, posting: Posting)] = []
        var pictures: [String] = []
        for posting in postings {
            if let key = DocumentKey(path: posting.path) {
                documents.append((key, posting))
            } else {
                pictures.append(posting.path)
            }
        }
        documents.sort { $0.key < $1.key }
        // A picture is there before the document that names it, and goes after the last that did.
        let unusedPictures = try pictures.filter { path in
            guard let bytes = try store.picture(at: path) else { return true }
            try disk.write(bytes, to: path)
            return false
        }

        var tooLarge = Set<Int>()
        for (index, (key, posting)) in documents.enumerated() {
            var value: [UInt8]?
            var (changes, thread): (ChangeSet?, StoryThread?) = (posting.changes, nil)
            // The file first: if the disk is full, nothing is published over and over.
            switch try editor.takeDocument(key, at: now) {
            case .document(var bytes, let rendered):
                bytes.append(UInt8(ascii: "\n"))
                try disk.write(bytes, to: key.path)
                bytes.removeLast()
                value = bytes
                thread = rendered
            case .existingFile(let bytes):
                value = bytes
                changes = nil
                round.hasAdoptedFiles = true
            case .gone: try disk.remove(key.path)
            }
            guard try posting.publishes || store.isPublishing(key.path) else { continue }
            try beforePublishing()
            if value?.count ?? 0 > Topic.maxRecordBytes {
                tooLarge.insert(index)
            } else {
                try publisher.send(record(for: key, value: value), token: index)
            }
            guard let changes else { continue }
            var event = Record(topic: topics[.changes], key: changes.root.description.bytes, value: nil)
            try changes.forEachEvent(of: thread, generation: store.generation) { json in
                event.value = json
                try publisher.send(event, token: index)
            }
            round.events += changes.changes.count
        }
        for path in unusedPictures { try disk.remove(path) }
        try disk.sync(postings.map(\.path))
        round.deadLetters = try tooLarge.union(publisher.flush()).sorted().map { letter(for: documents[$0].key) }
        round.documents = documents.map(\.posting.path)
        try deadLetters.send(round.deadLetters)
        try store.clear(postings)
        return round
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
