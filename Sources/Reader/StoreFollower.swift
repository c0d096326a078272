import Model
import Observability
import Platform
import Primitives
import SQLite
import Search
import Store
import Synchronization

/// Follows the store's changes into all that the reader keeps: the index, the catalog and the favourites. It announces
/// each changed document once that can be found.
final class StoreFollower: Sendable {
    private static let pollInterval = Duration.milliseconds(50)
    private static let maxPause = Duration.seconds(1)
    private static let pauseAfterFailure = Duration.seconds(5)
    private static let documentsPerSnapshot = 500

    enum Condition {
        /// Searches may lack items.
        case indexing
        case current
        /// The index cannot get past this row.
        case stuck(DamagedRow)
    }

    /// One store, and how far it has been followed.
    private struct Session {
        let store: Store
        var cursor: ChangeCursor
        var forgotten: Set<Forgotten>
    }

    let archive: Archive
    let catalog = EntryCatalog()
    let events = EventHub()
    private let bookmarks: Bookmarks
    private let isStoreComing: Bool
    private let reporter: Reporter
    private let state = Mutex(Condition.indexing)

    /// With `isStoreComing`, a store that is absent counts as one that has yet to be indexed.
    init(archive: Archive, bookmarks: Bookmarks, isStoreComing: Bool, reporter: Reporter) {
        self.archive = archive
        self.bookmarks = bookmarks
        self.isStoreComing = isStoreComing
        self.reporter = reporter
    }

    var condition: Condition { state.withLock { $0 } }
    var isIndexing: Bool { if case .current = condition { false } else { true } }

    /// Blocks until told to stop, or until the favourites' file has gone.
    func run(until stop: StopSignal) throws(Failure) {
        let indexer = Indexer(of: archive) { [reporter] in reporter.log(.warning, $0) }
        var session: Session?
        var wasStoreAbsent = false
        while !stop.isRaised {
            try bookmarks.checkStillThere()
            let began = Instant.now
            var pause = Duration.zero
            do {
                // All that a new store has is news. An upgraded one has only what it had.
                wasStoreAbsent = try renew(&session, announcingAll: wasStoreAbsent) == .absent
                if try !takeTurn(in: &session, with: indexer, until: stop) {
                    // Beside a backfill, a longer pause gathers more rows for each rewriting of the open segment.
                    pause = min(max((.now - began) * 3, Self.pollInterval), Self.maxPause)
                }
                reporter.setProblem(nil)
            } catch {
                session = nil
                wasStoreAbsent = false
                events.closeAll()
                report(error)
                pause = Self.pauseAfterFailure
            }
            events.keepAlive()
            reporter.beat()
            stop.wait(atMost: pause)
        }
    }

    /// Opens the store once it is there, and again if it has been replaced or restored.
    private func renew(_ session: inout Session?, announcingAll: Bool) throws -> Store.Condition {
        if let known = session, try known.store.database.isStale || known.store.flaw(in: known.cursor) != nil {
            session = nil
            // Its changes cannot be told, so clients are made to connect again, and load what they show.
            events.closeAll()
        }
        guard session == nil else { return .current }
        let found = try Store.condition(in: archive.storeFolder)
        // A new try at a damaged row does not hide it.
        if found != .current || !isIndexing { set(found == .absent && !isStoreComing ? .current : .indexing) }
        guard found == .current else { return found }
        let store = try Store(reading: archive.storeFolder)
        let latest = try store.latestChange
        try catalog.reload(from: store)
        let erasure = try Erasure(in: store)
        try bookmarks.erase(erasure, in: .everything)
        session = Session(
            store: store, cursor: try store.cursor(at: announcingAll ? 0 : latest),
            forgotten: erasure.forgotten)
        return .current
    }

    /// Returns whether there is more to do at once.
    private func takeTurn(in session: inout Session?, with indexer: Indexer, until stop: StopSignal) throws -> Bool {
        guard var current = session else { return false }
        defer { session = current }
        let progress = try indexer.step(from: current.store, until: stop)
        // An index that is being made is not waited for, since that may take minutes.
        let reached = progress.isWaiting && !progress.isFarBehind ? progress.indexed : progress.latest
        let changes = current.cursor.change + 1..<max(current.cursor.change, reached) + 1
        try erase(changes, in: &current)
        try announce(changes, of: current.store)
        current.cursor = try current.store.cursor(at: changes.upperBound - 1)
        if progress.isCurrent { set(.current) } else if progress.isFarBehind { set(.indexing) }
        return !progress.isCurrent && !progress.isWaiting
    }

    private func erase(_ changes: Range<Int>, in session: inout Session) throws {
        let erasure = try Erasure(in: session.store)
        if erasure.forgotten != session.forgotten {
            try bookmarks.erase(erasure, in: .everything)
            session.forgotten = erasure.forgotten
        } else if !changes.isEmpty, try bookmarks.quotesAnyItem() {
            try bookmarks.erase(erasure, in: .items(session.store.erasedItems(changedIn: changes).map(\.rawValue)))
        }
    }

    private func announce(_ changes: Range<Int>, of store: Store) throws {
        var rest = changes
        while !rest.isEmpty {
            let documents = try store.snapshot {
                let documents = try store.documents(changedIn: rest, limit: Self.documentsPerSnapshot)
                for document in documents { try catalog.update(document.key, from: store) }
                return documents
            }
            for (key, version, _) in documents {
                events.announce(key, revision: version.isGone ? nil : version.revision)
            }
            guard let last = documents.last else { return }
            rest = last.change + 1..<rest.upperBound
        }
    }

    private func report(_ error: any Error) {
        set((error as? DamagedRow).map(Condition.stuck) ?? .indexing)
        if error is SystemError || (error as? DatabaseError)?.kind == .unavailable {
            let advice = "Check that --store can be read, and that --state can be written and has room."
            reporter.log(.warning, "Cannot bring the index up to date: \(error). \(advice)")
        } else {
            reporter.log(.error, "\(Store.explain(error, folder: archive.storeFolder))")
        }
        reporter.setProblem("cannot bring the index up to date")
    }

    private func set(_ condition: Condition) { state.withLock { $0 = condition } }
}
