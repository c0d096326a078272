import Model

/// Where a walk finds its rows.
package protocol ThreadSource {
    /// Nil unless the item is held.
    func heldRow(_ id: ItemID) throws -> ItemRow?
    /// Whether an item that `lister` lists is to be shown there.
    func belongs(_ row: ItemRow, under lister: ItemRow) throws -> Bool
    /// For an item from a dump: the held items that name it as their parent, in any order.
    func replies(to parent: ItemRow) throws -> [ItemID]
}

/// A thread in display order: depth first from the root, following `kids`. It uses no recursion, so depth is no limit.
package struct ThreadWalk {
    /// It repeats what is asked of every stop, since a large thread's rows are too far apart in memory to visit often.
    package struct Stop {
        package let id: ItemID
        package let row: ItemRow

        /// The item that it was met under. Nil for the root.
        package let lister: ItemRow?
        /// Nil for the root.
        package let depth: Int?
        fileprivate let isLive: Bool
        /// Whether a document has it among its comments: it is live, or has a live descendant.
        fileprivate(set) var isShown = false

        fileprivate init(_ row: ItemRow, under lister: ItemRow?, depth: Int?) {
            id = row.id
            self.row = row
            self.lister = lister
            self.depth = depth
            isLive = row.isLive
        }
    }

    /// A story's own count of its comments is only a hint.
    private static let maxTrustedSize = 10_000

    /// The root, and then its comments.

    package private(set) var stops: [Stop]
    package private(set) var options: [ItemRow] = []
    /// Listed, and not held.
    package private(set) var unheld: [(id: ItemID, lister: ItemRow)] = []
    /// Items from a dump whose replies are in an order that is not known to be the site's.
    package private(set) var unordered: [ItemRow] = []
    /// Held, though their last reads failed.
    package private(set) var failed: [ItemRow] = []
    package private(set) var liveCommentCount = 0
    /// About what its items take in memory.
    package private(set) var estimatedBytes = 0
    private var met: Set<ItemID>

    package init(from root: ItemRow, in source: some ThreadSource) throws {
        stops = []
        met = Set(minimumCapacity: min(max(0, root.item?.descendants ?? 0), Self.maxTrustedSize))
        met.insert(root.id)
        visit(root, under: nil, depth: nil)

        var stack: [(id: ItemID, lister: ItemRow, depth: Int)] = []
        for kid in try replies(to: root, in: source).reversed() { stack.append((kid, root, 0)) }
        while let (id, lister, depth) = stack.popLast() {
            guard let row = try meet(id, under: lister, in: source) else { continue }
            visit(row, under: lister, depth: depth)
            for kid in try replies(to: row, in: source).reversed() { stack.append((kid, row, depth + 1)) }
        }
        for id in root.item?.parts ?? [] {
            guard let option = try meet(id, under: root, in: source) else { continue }
            options.append(option)
            if option.failure != nil { failed.append(option) }
        }
        markShownComments()
    }

    package var root: ItemRow { stops[0].row }
    package var shownComments: LazyFilterSequence<[Stop]> { stops.lazy.filter(\.isShown) }

    /// Whether it met the ID, held or not.
    package func reaches(_ id: ItemID) -> Bool { met.contains(id) }

    package func stops(at ids: Set<ItemID>) -> [ItemID: Stop] {
        var found: [ItemID: Stop] = [:]
        for index in stops.indices where ids.contains(stops[index].id) { found[stops[index].id] = stops[index] }
        return found
    }

    private mutating func visit(_ row: ItemRow, under lister: ItemRow?, depth: Int?) {
        stops.append(Stop(row, under: lister, depth: depth))
        estimatedBytes += row.item?.estimatedBytes ?? 0
        if row.failure != nil { failed.append(row) }
        if row.isLive, lister != nil { liveCommentCount += 1 }
    }

    /// Going backward, a comment has a live descendant exactly if the last one shown is deeper than it is.
    private mutating func markShownComments() {
        var lastDepth = 0
        for index in stops.indices.dropFirst().reversed() {
            let depth = stops[index].depth ?? 0
            guard stops[index].isLive || lastDepth > depth else { continue }
            stops[index].isShown = true
            lastDepth = depth
        }
    }

    private mutating func meet(_ id: ItemID, under lister: ItemRow, in source: some ThreadSource) throws -> ItemRow? {
        guard let row = try source.heldRow(id) else {
            if met.insert(id).inserted { unheld.append((id, lister)) }
            return nil
        }
        return try source.belongs(row, under: lister) && met.insert(id).inserted ? row : nil
    }

    /// A dump may lack some of an item's `kids`, or all. Those replies follow the listed ones, by rising ID.
    private mutating func replies(to row: ItemRow, in source: some ThreadSource) throws -> [ItemID] {
        let kids = row.item?.kids ?? []
        guard row.isImported, case let replies = try source.replies(to: row), !replies.isEmpty else { return kids }
        // Far the commonest case, which needs no set.
        if replies.count <= 8, replies.allSatisfy(kids.contains) { return kids }
        let unlisted = Set(replies).subtracting(row.item?.children ?? []).sorted()
        if !unlisted.isEmpty, kids.count + unlisted.count > 1 { unordered.append(row) }
        return kids + unlisted
    }
}

/// Rows that are all at hand, of a thread that is only printed or compared.
package struct LooseItems: ThreadSource {
    private let rows: [ItemID: ItemRow]

    package init(_ items: [Item]) { rows = Dictionary(items.map { ($0.id, ItemRow($0)) }) { $1 } }

    package func heldRow(_ id: ItemID) -> ItemRow? { rows[id] }
    package func replies(to parent: ItemRow) -> [ItemID] { [] }

    /// A comment that two items list is shown under the one that it names.
    package func belongs(_ row: ItemRow, under lister: ItemRow) -> Bool {
        guard let named = row.container, named != lister.id else { return true }
        return rows[named]?.item?.lists(row.id) != true
    }
}
