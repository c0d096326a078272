import DocumentFormat
import Model
import Primitives
import Store

/// Drops what `--retain` no longer keeps, and in time the memory of that.
struct Retention {
    static let maxExpiriesPerTurn = 256
    /// As long as the broker keeps a tombstone.
    static let memoryOfRemovals = Duration.days(30)
    /// No job waits for longer than this, so no older read can still arrive.
    static let memoryOfPassedOver = Duration.days(1)

    let store: Store
    let items: ItemCache
    let ledger: Ledger
    let threads: ThreadLives
    let reviser: DocumentReviser
    let sources: SourceDocuments
    let events: EventQueue
    /// Nil keeps everything.
    let period: Duration?

    /// - Parameter time: By the ``RetentionClock``.
    func isOverdue(at time: WallTime) throws -> Bool {
        guard let period else { return false }
        return try !store.threads(restingBefore: time - period, limit: 1).isEmpty
            || !store.sources(retiredBefore: time - period).isEmpty
    }

    /// Drops some of what is overdue.
    func expire(in turn: Turn) throws {
        guard let period else { return }
        for root in try store.threads(restingBefore: turn.time - period, limit: Self.maxExpiriesPerTurn) {
            try expire(root, in: turn)
        }
        for key in try store.sources(retiredBefore: turn.time - period) { try sources.expire(retired: key, in: turn) }
        try items.flush()
    }

    /// On a full disk nothing can be written, not even that a thread has expired, until some files have gone.
    func removeOverdueFiles(from disk: any Disk, at time: WallTime) throws {
        guard let period else { return }
        for root in try store.threads(restingBefore: time - period, limit: .max) {
            let key = DocumentKey.thread(root.rawValue)
            // A file that is ahead of a restored store stays, until the store has taken its revision.
            let isAhead = try disk.revision(of: key.path) ?? 0 > store.version(of: key)?.revision ?? 0
            if !isAhead { try disk.remove(key.path) }
        }
    }

    /// Forgets old removals, and old reads that were passed over.
    func purge(in turn: Turn) throws {
        try items.purge(removals: turn.stamp - Self.memoryOfRemovals, passedOver: turn.stamp - Self.memoryOfPassedOver)
        try store.purgeDocuments(goneBefore: turn.now.wall - Self.memoryOfRemovals)
    }

    private func expire(_ root: ItemID, in turn: Turn) throws {
        guard let thread = try store.thread(root) else { return }
        let doomed = try belongings(of: root)
        // A backfill may count on an item that the thread has yet to take in.
        if thread.story == nil, let backfill = doomed.lazy.flatMap(ledger.backfills(including:)).first {
            return try threads.archive(root, for: backfill, in: turn)
        }
        let heading = StoryHeading(try items[root].item, commentCount: nil)
        // This can schedule a read of the thread, which must go with the rest.
        let document = try reviser.current(.thread(root.rawValue), in: turn)
        try store.unschedule(thread: root)
        try store.forgetRanks(of: root)
        turn.hasExpiries = true
        try store.removeThread(root)
        for id in doomed {
            let row = try items[id]
            let unlisted = row.placement == nil && id != root ? row.item : nil
            items.remove(row, at: turn.stamp)
            // If the thread comes back, its parent must still be asked to list it.
            if let unlisted { items.passOver(unlisted, in: row, readAt: turn.stamp) }
        }
        for gap in thread.missing {
            if let row = try ItemID(gap.id).map({ try items[$0] }), !row.isHeld { items.remove(row, at: turn.stamp) }
        }
        turn.staleSummaries.insert(.lists)
        if let version = try reviser.revise(document, to: nil, in: turn) {
            let expiry = ChangeSet(
                changes: [ChangeSet.Change(kind: .expired, item: root, state: .expired)],
                farewell: ChangeSet.Farewell(title: heading.title, url: heading.url, story: thread.story))
            try events.post(expiry, of: root, at: version.revision)
        }
        // They cannot outlast the items that they show.
        for subthread in try store.subthreads(of: root) { try expire(subthread, in: turn) }
    }

    /// The thread's items, and the replies to them that it has not placed.
    private func belongings(of root: ItemID) throws -> [ItemID] {
        // The items of a comment's thread are its story's, unless that was never found.
        var unvisited = try store.members(of: root) + (items[root].placement == nil ? [root] : [])
        var found = Set<ItemID>()
        while let id = unvisited.popLast() {
            guard found.insert(id).inserted, try items[id].isHeld else { continue }
            unvisited += try store.unplacedReplies(to: id).filter { try store.thread($0) == nil }
        }
        return found.sorted()
    }
}
