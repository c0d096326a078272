import Model
import Store

/// The items of a thread as their `kids` now have it, and the rules that keep each item in one story's thread.
final class ListedItems: ThreadSource {
    private let story: ItemID?
    private let isPlaced: Bool
    private let isImporting: Bool
    private let store: Store
    private let items: ItemCache
    private let threads: ThreadLives
    private let turn: Turn
    private var membersByContainer: [ItemID?: [ItemID]]?

    /// - Parameters:
    ///   - story: The thread under which its items are placed, or will be.
    ///   - isPlaced: False if none of them is yet.
    ///   - isImporting: Whether only a dump has touched the thread.
    ///   - store: Has the rows.
    ///   - items: Has their latest changes.
    ///   - threads: Knows the replies that no thread has.
    ///   - turn: The transaction.
    init(
        under story: ItemID?, isPlaced: Bool, isImporting: Bool, store: Store, items: ItemCache, threads: ThreadLives,
        turn: Turn
    ) {
        self.story = story
        self.isPlaced = isPlaced
        self.isImporting = isImporting
        self.store = store
        self.items = items
        self.threads = threads
        self.turn = turn
    }

    func heldRow(_ id: ItemID) throws -> ItemRow? {
        let row = try items[id]
        return row.isHeld ? row : nil
    }

    /// The parent that an item names has first claim to it. Any other that lists it gets it only if no thread has it.
    func belongs(_ row: ItemRow, under lister: ItemRow) throws -> Bool {
        guard row.container != lister.id else { return true }
        guard row.placement == nil || row.placement?.thread == story else { return false }
        guard let named = try row.container.map({ try items[$0] }), named.placement != nil else { return true }
        return try named.item?.lists(row.id) != true || isBelow(row, named)
    }

    func replies(to parent: ItemRow) throws -> [ItemID] {
        if membersByContainer == nil, isPlaced, let story {
            membersByContainer = try Dictionary(grouping: store.members(of: story)) { try items[$0].container }
        }
        let unplaced = try threads.unplacedReplies(to: parent.id, in: turn).filter { id in
            let row = try items[id]
            return row.isHeld && row.container == parent.id && (isImporting || threads.needsNoListing(row))
        }
        return unplaced + (membersByContainer?[parent.id] ?? [])
    }

    /// Parents can form a loop, and an item's own reply has no claim to it.
    private func isBelow(_ row: ItemRow, _ other: ItemRow) throws -> Bool {
        var ancestor = other
        for _ in 0...(other.placement?.depth ?? 0) {
            guard ancestor.id != row.id else { return true }
            guard let parent = ancestor.placement?.parent else { break }
            ancestor = try items[parent]
        }
        return false
    }
}
