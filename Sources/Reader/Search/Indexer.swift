import Basics
import DocumentFormat
import Observability
import OutputFolder
import Platform
import SQLite
import Synchronization

/// Keeps the index in step with the folder, and announces each changed document once it can be found.
final class Indexer: Sendable {
    /// A transaction ends after this long, so that a fresh change never waits behind a whole rebuild.
    private static let maxBatchTime = Duration.milliseconds(200)

    private let library: DocumentLibrary
    private let path: String
    private let events: EventHub
    private let reporter: Reporter
    /// The connection that searches use. Nil until the index is open, and from when it is found damaged.
    private let searcher = Mutex<Index?>(nil)
    private let isBehind = Atomic(true)

    init(library: DocumentLibrary, folder: String, events: EventHub, reporter: Reporter) {
        (self.library, self.events, self.reporter) = (library, events, reporter)
        path = "\(folder)/\(Index.fileName)"
    }

    var isIndexing: Bool { isBehind.load(ordering: .relaxed) }

    /// Nil while there is no index to ask.
    func search<Value: Sendable>(_ body: @Sendable (Index) throws -> Value) throws -> Value? {
        try searcher.withLock { index in
            guard let open = index else { return nil }
            do { return try open.consistently { try body(open) } } catch let error as DatabaseError
                where error.kind != .unavailable
            {
                index = nil
                return nil
            }
        }
    }

    /// Blocks until told to stop, or until `check` throws. That is called at least once a second.
    func run(until stop: StopSignal, checking check: () throws(Failure) -> Void) throws(Failure) {
        let began = WallTime.now
        while !stop.isRaised {
            try check()
            do { try follow(until: stop, announcingFrom: began, checking: check) } catch let failure as Failure {
                throw failure
            } catch {
                searcher.withLock { $0 = nil }
                isBehind.store(true, ordering: .relaxed)
                if (error as? DatabaseError)?.kind == .unavailable {
                    reporter.log(.warning, "Cannot write the index \(path): \(error). Trying again.")
                    reporter.setProblem("cannot write the index")
                    stop.wait(atMost: .seconds(10))
                } else {
                    reporter.log(.warning, "The index \(path) cannot be used (\(error)), so it is being made again.")
                    for suffix in ["", "-wal", "-shm"] { try? Files.remove(path + suffix) }
                    stop.wait(atMost: .milliseconds(200))
                }
            }
        }
    }

    private func follow(
        until stop: StopSignal, announcingFrom began: WallTime, checking check: () throws(Failure) -> Void
    ) throws {
        let index = try Index(path: path, checkingEveryPage: true)
        try searcher.withLock { $0 = try Index(path: path, checkingEveryPage: false) }
        let watcher = FolderWatcher(root: library.root, known: try index.stamps())
        reporter.setProblem(nil)
        // Taken from the end, so the latest change goes first.
        var queue: [DocumentKey] = []
        while !stop.isRaised {
            guard searcher.withLock({ $0 != nil }) else { throw DatabaseError(.damaged, "a search met damage") }
            try check()
            guard !index.isUnlinked else { throw DatabaseError(.damaged, "it was deleted") }
            let changes = watcher.changes()
            if !changes.isEmpty { queue = (changes.reversed() + queue.reversed()).withoutRepeats().reversed() }
            var done: [(key: DocumentKey, revision: Int?)] = []
            let deadline = Instant.now + Self.maxBatchTime
            try index.transaction {
                while .now < deadline, let key = queue.popLast() {
                    let document = load(key)
                    try index.replace(key, with: document)
                    // Files that were there before the reader started are not announced.
                    let modified = document.map { WallTime(microseconds: $0.stamp.modifiedNanoseconds / 1000) }
                    if !isIndexing || modified ?? began >= began { done.append((key, document?.json["revision"].int)) }
                }
            }
            for (key, revision) in done { events.announce(key, revision: revision) }
            events.keepAlive()
            reporter.beat()
            guard queue.isEmpty else { continue }
            isBehind.store(false, ordering: .relaxed)
            watcher.wait(atMost: .seconds(1), unless: stop)
        }
    }

    private func load(_ key: DocumentKey) -> DocumentLibrary.Loaded? {
        do { return try library.load(key) } catch {
            reporter.log(.warning, error.description)
            return nil
        }
    }
}
