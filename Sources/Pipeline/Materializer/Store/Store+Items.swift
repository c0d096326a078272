import HackerNews
import Messages
import SQLite
import ThreadmillDocuments

/// An item as its row holds it. Its stamp is of the read that last changed the row.
struct StoredItem: WireMessage {
    static let family = Wire.Family.storedItem

    var item: Item

    init(_ item: Item) { self.item = item }

    init(from wire: inout WireReader) throws(WireError) {
        item = try wire.read()
        item.otherFields = try wire.read()
    }

    func write(to wire: inout WireWriter) {
        item.write(to: &wire)
        item.otherFields.write(to: &wire)
    }
}

/// One thread's copy of an item.
struct ItemRow {
    let item: Item
    let thread: ItemID
    /// Nil unless a story's walk reaches it as the story or a comment.
    let placement: Placement?

    /// Of two copies, one that is deleted counts. Next is the one under the thread that its own `parent` leads to, and
    /// then the later one.
    func outranks(_ other: ItemRow) -> Bool { rank > other.rank }

    private var rank: (Int, Stamp, ItemID) {
        (item.isDeleted ? 3 : placement.map { $0.isHome ? 2 : 1 } ?? 0, item.readAt, thread)
    }
}

extension Store {
    private static let selectItems = "SELECT record, thread, is_home, parent, parent_by, depth, id FROM items"
    private static let selectOrphans = "SELECT record, id, NULL, NULL, NULL, NULL, id FROM orphans"

    func items(in thread: ItemID) throws -> [Item] {
        try database.rows("SELECT record FROM items WHERE thread = ?", thread.rawValue) {
            try StoredItem(decoding: $0.bytes(0)).item
        }
    }

    func save(_ row: ItemRow) throws {
        try database.run(
            """
            INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id, thread) DO UPDATE SET
            is_home = ?3, parent = ?4, parent_by = ?5, depth = ?6, record = ?7
            """, row.item.id.rawValue, row.thread.rawValue, row.placement?.isHome, row.placement?.parent?.rawValue,
            row.placement?.parentBy, row.placement?.depth, StoredItem(row.item).encoded)
    }

    func removeItem(_ id: ItemID, from thread: ItemID) throws {
        try database.run("DELETE FROM items WHERE id = ? AND thread = ?", id.rawValue, thread.rawValue)
    }

    func threads(holding id: ItemID) throws -> [ItemID] {
        try ids("SELECT thread FROM items WHERE id = ?", id.rawValue)
    }

    /// The copy that counts.
    func item(_ id: ItemID) throws -> ItemRow? {
        try database.rows(Self.selectItems + " WHERE id = ?", id.rawValue, read: Self.row).max { $1.outranks($0) }
    }

    /// The copies that other threads hold of this one's items, where those copies are deleted.
    func deletionsElsewhere(ofItemsIn thread: ItemID) throws -> [Item] {
        let sql = "SELECT b.record FROM items a JOIN items b ON b.id = a.id AND b.thread != ?1 WHERE a.thread = ?1"
        return try database.rows(sql, thread.rawValue) { try StoredItem(decoding: $0.bytes(0)).item }.filter(
            \.isDeleted)
    }

    /// Goes through the items and orphans after this ID in order, with the copy of each that counts, for as long as `goOn` says so.
    func scanItems(after id: Int, while goOn: (ItemRow) throws -> Bool) throws {
        var best: ItemRow?
        let sql = "\(Self.selectItems) WHERE id > ?1 UNION ALL \(Self.selectOrphans) WHERE id > ?1 ORDER BY id"
        try database.scan(sql, id) { columns in
            let row = try Self.row(columns)
            if let done = best, done.item.id != row.item.id {
                best = nil
                guard try goOn(done) else { return false }
            }
            if best.map(row.outranks) ?? true { best = row }
            return true
        }
        if let best { _ = try goOn(best) }
    }

    private static func row(_ row: Row) throws -> ItemRow {
        guard let thread = ItemID(row.int(1)) else { throw WireError.malformed("a thread's ID is out of range") }
        let placement = Placement(
            parent: row.optionalInt(3).flatMap(ItemID.init), parentBy: row.optionalText(4), depth: row.optionalInt(5),
            isHome: row.bool(2))
        return ItemRow(
            item: try StoredItem(decoding: row.bytes(0)).item, thread: thread,
            placement: row.isNull(2) ? nil : placement)
    }
}

/// Makes item records from rows. It remembers the stories that it has looked up, so it must not outlive a change.
struct ItemRecordMaker {
    private static let maxStories = 20_000

    private let store: Store
    private var stories: [ItemID: StoryList.Story] = [:]

    init(store: Store) { self.store = store }

    /// Nil if the item has no record.
    mutating func record(of row: ItemRow) throws -> ItemRecord? {
        try row.placement.flatMap { ItemRecord(row.item, at: $0, under: try story(row.thread)) }
    }

    mutating func story(_ root: ItemID) throws -> StoryList.Story {
        if let story = stories[root] { return story }
        if stories.count >= Self.maxStories { stories = [:] }
        let story = try store.summary(of: root, rank: 0)
        stories[root] = story
        return story
    }
}
