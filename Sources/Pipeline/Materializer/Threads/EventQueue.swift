import Model
import Primitives
import Store
import ThreadmillDocuments

/// Keeps each thread's events until every outlet has been given them.
final class EventQueue {
    private let store: Store
    /// Those that the store knows, whether they are in use now or not.
    private var outlets: [Outlet.Name] = []

    init(store: Store) { self.store = store }

    func findOutlets() throws { outlets = try Outlet.Name.allCases.filter { try store.outlet($0) != nil } }

    /// Nil if no event would be heard, or if the changes are an import's.
    func changes(of thread: ThreadRow, _ touch: Turn.Touch, ledger: Ledger, in turn: Turn) throws -> ChangeFilter? {
        guard !outlets.isEmpty, !touch.isQuiet else { return nil }
        return ChangeFilter(
            thread: thread, isLive: touch.isLive, firstPass: try store.number(.firstPass) ?? turn.now.wall.unixSeconds,
            ledger: ledger)
    }

    func post(_ changes: ChangeSet, of root: ItemID, at revision: Int) throws {
        var changes = changes
        changes.revision = revision
        for outlet in outlets where !changes.isEmpty {
            let waiting = try store.events(of: root, for: outlet).map { try ChangeSet(decoding: $0) }
            try store.save(events: (waiting?.followed(by: changes) ?? changes).encoded, of: root, for: outlet)
        }
    }
}

/// Decides which changes of one settling are events, and which of those are news.
///
/// That follows from an item's ID and time, and not from the job that happened to bring it.
struct ChangeFilter {
    private(set) var set = ChangeSet()
    private let isInitial: Bool
    private let isArchived: Bool
    /// Only a backfill has found these changes, in a thread that nothing else was about to read.
    private let isPast: Bool
    /// The past makes no events. Its first read goes on for as long as the thread has items missing.
    private let isFirstReadOfThePast: Bool
    /// In seconds since 1970.
    private let firstPass: Int
    private let ledger: Ledger

    fileprivate init(thread: ThreadRow, isLive: Bool, firstPass: Int, ledger: Ledger) {
        isInitial = !thread.hasDocument
        isArchived = thread.isArchived
        isPast = !thread.life.isFollowed && (isInitial ? thread.isArchived : !isLive)
        isFirstReadOfThePast = isPast && (isInitial || !thread.missing.isEmpty)
        self.firstPass = firstPass
        self.ledger = ledger
    }

    /// - Parameters:
    ///   - row: An item that the thread has.
    ///   - stop: Where.
    ///   - before: As the thread's last revision had it, if it did.
    mutating func note(_ row: ItemRow, at stop: ThreadWalk.Stop, before: Sighting?) {
        guard let item = row.item else { return }
        guard let before, before.isLive else {
            // An import archives its threads, so a dump's row in any other has been moved there.
            if row.isLive, !row.isImported || !isArchived { noteArrival(of: item) }
            return
        }
        var change = ChangeSet.Change(kind: row.isLive ? .edited : .removed, item: row.id, state: item.state)
        change.isFromBackfill = isPast
        if row.isLive {
            change.fields = Sighting(item, parent: stop.lister?.id, depth: stop.depth).differences(from: before)
        }
        if !row.isLive || !change.fields.isEmpty { set.changes.append(change) }
    }

    /// For a live item that has left the thread.
    mutating func noteDeparture(of id: ItemID) {
        set.changes.append(ChangeSet.Change(kind: .removed, item: id, state: .moved, isFromBackfill: isPast))
    }

    private mutating func noteArrival(of item: Item) {
        let isAwaited = ledger.isNews(item.id, isThreadHeld: !isInitial)
        guard isAwaited || !isFirstReadOfThePast else { return }
        let isRecent = item.unixTime ?? .min >= firstPass
        // A new reply to an archived item brings in every reply that the archive lacked, however old.
        let isNews = isRecent || (!isInitial && (!isArchived || isPast || ledger.isPostedSinceStart(item.id)))
        set.changes.append(
            ChangeSet.Change(
                kind: .added, item: item.id, isNews: isNews, isInitial: isInitial, isFromBackfill: isPast && !isAwaited)
        )
    }
}
