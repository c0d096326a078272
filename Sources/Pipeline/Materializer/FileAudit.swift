import Basics
import DocumentFormat
import HackerNews
import OutputFolder

/// Holds the files to the store, a page at a time, and puts in the outbox each that is absent, cut or of another revision.
struct FileAudit {
    static let interval = Duration.seconds(5)
    static let filesPerPage = 1000
    /// The `followed` field is nearly always this near the start of a thread's file.
    private static let headBytes = 64 << 10

    private let store: Store
    private let disk: any Disk
    /// Nil between two rounds.
    private var cursor: String?
    private(set) var nextDue = Instant.distantPast

    init(store: Store, disk: any Disk) {
        self.store = store
        self.disk = disk
    }

    mutating func checkEveryFile(at now: Instant) throws {
        repeat { try checkNextPage(at: now) } while cursor != nil
    }

    /// Returns whether it found a file to mend.
    @discardableResult mutating func checkNextPage(at now: Instant) throws -> Bool {
        let files = try store.files(after: cursor ?? "", limit: Self.filesPerPage)
        cursor = files.count < Self.filesPerPage ? nil : files.last?.path
        nextDue = now + Self.interval
        let wrong = files.filter { file in
            file.size == nil || disk.size(of: file.path) != file.size
                || (file.revision != nil && disk.revision(of: file.path) != file.revision)
        }
        guard !wrong.isEmpty else { return false }
        try store.transaction { for file in wrong { try store.enqueueFile(file.path) } }
        return true
    }

    /// A store that was lost, or restored from a backup, does not know every file. Each that says `followed: true` is
    /// stored as a followed thread, so that the producer goes on following it or gives it a last read.
    func adoptStrayThreads() throws -> Int {
        let files = disk.documents(of: .thread)
        let strays = Set(files).subtracting(try store.documents(of: .thread))
        guard try strays.count != store.number(.strayFiles) ?? 0 else { return 0 }
        return try store.transaction {
            var adopted = 0
            for key in strays where saysFollowed(key) {
                guard let root = key.threadID, try store.thread(root)?.following.isFollowed != true else { continue }
                let thread = StoredThread(root: root)
                try store.save(thread)
                try store.saveSummary(of: thread, document: nil)
                adopted += 1
            }
            try store.set(.strayFiles, to: strays.count - adopted)
            return adopted
        }
    }

    private func saysFollowed(_ key: DocumentKey) -> Bool {
        // A quote within a text is escaped, so these bytes can only be the field.
        for maxBytes in [Self.headBytes, .max] {
            let head = (disk.head(of: key.path, maxBytes: maxBytes) ?? [])[...]
            if head.holds("\"followed\":true".bytes) { return true }
            if head.holds("\"followed\":false".bytes) { return false }
        }
        return false
    }
}
