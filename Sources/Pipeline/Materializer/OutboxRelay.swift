import Basics
import DocumentFormat
import HackerNews
import KafkaTypes
import Messages
import OutputFolder
import ThreadmillDocuments

/// Empties the outbox: publishes, writes the files, syncs, waits for the broker, and only then clears it.
///
/// A kill between any two steps leaves the postings in place, and the next start delivers them again.
struct OutboxRelay {
    /// Postings that can wait, such as a refill of the broker, are delivered this many at a time between batches.
    static let deferredPerRound = 32

    let store: Store
    let reviser: DocumentReviser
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
    func deliver(at now: WallTime, beforePublishing: () throws -> Void) throws -> Round {
        var round = Round()
        let entries = try store.entries(deferred: Self.deferredPerRound)
        guard !entries.isEmpty else { return round }
        var documents: [(key: DocumentKey, entry: OutboxEntry)] = []
        var pictures: [String] = []
        for entry in entries {
            if let key = DocumentKey(path: entry.path) {
                documents.append((key, entry))
            } else {
                pictures.append(entry.path)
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
        for (index, (key, entry)) in documents.enumerated() {
            var value: [UInt8]?
            var (changes, thread): (ChangeSet?, StoryThread?) = (entry.changes, nil)
            // The file first: if the disk is full, nothing is published over and over.
            switch try reviser.takeDocument(key, at: now) {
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
            guard try entry.publishes || store.isPublishing(key.path) else { continue }
            try beforePublishing()
            if value?.count ?? 0 > Topic.maxRecordBytes {
                tooLarge.insert(index)
            } else {
                try publisher.send(record(for: key, value: value), token: index)
            }
            guard let changes else { continue }
            var event = ProducerRecord(topic: topics[.changes], key: changes.root.description.bytes, value: nil)
            try changes.forEachEvent(of: thread, generation: store.generation) { json in
                event.value = json
                try publisher.send(event, token: index)
            }
            round.events += changes.changes.count
        }
        for path in unusedPictures { try disk.remove(path) }
        try disk.sync(entries.map(\.path))
        round.deadLetters = try tooLarge.union(publisher.flush()).sorted().map { letter(for: documents[$0].key) }
        round.documents = documents.map(\.entry.path)
        try deadLetters.send(round.deadLetters)
        try store.clear(entries)
        return round
    }

    private func record(for key: DocumentKey, value: [UInt8]?) -> ProducerRecord {
        ProducerRecord(topic: topics[key.kind.topic], key: key.recordKey.bytes, value: value)
    }

    private func letter(for key: DocumentKey) -> DeadLetter {
        let cause = "\(key.path) is too large for its topic, so only its file was written"
        return DeadLetter(record(for: key, value: key.path.bytes), worker: "materializer", cause: cause)
    }
}
