import Model
import Platform
import Primitives
import SQLite

/// What a row says of an ID without being decompressed.
package struct ItemSummary {
    package let id: ItemID
    package let flags: ItemRow.Flags

    /// Nil unless a thread has it.
    package let thread: ItemID?
    package let parent: ItemID?
}

extension Store {
    private static let rowsPerPiece = 500
    /// Stands in `parent_by` until a comment is placed. A row that grew then would split its page, and leave a sixth of
    /// the store empty.
    private static let roomForPlacement = String(repeating: " ", count: 14)
    private static let selectRows =
        "SELECT id, change, flags, read_at, thread, parent, depth, parent_by, failure, record FROM items"

    /// Nil if the store has never heard of the ID. A row need not hold an item.
    package func row(_ id: ItemID) throws -> ItemRow? {
        var found: ItemRow?
        try database.scan(Self.selectRows + " WHERE id = ?", id) {
            found = try itemRow($0)
            return false
        }
        return found
    }

    /// The held items after this ID, in order, for as long as `goOn` says so.
    package func scanItems(after id: Int, while goOn: (ItemRow) throws -> Bool) throws {
        try database.scan(Self.selectRows + " WHERE id > ? AND record NOT NULL ORDER BY id", id) {
            try goOn(itemRow($0))
        }
    }

    /// The rows whose last change is in this range, in the order of those changes. One that holds no item was removed.
    package func scanItems(changedIn changes: Range<Int>, while goOn: (ItemRow) throws -> Bool) throws {
        let sql = Self.selectRows + " WHERE change >= ? AND change < ? ORDER BY change"
        try database.scan(sql, changes.lowerBound, changes.upperBound) { try goOn(itemRow($0)) }
    }

    /// As ``scanItems(changedIn:while:)``, for a caller that has the rows at hand.
    package func items(changedIn changes: Range<Int>, limit: Int) throws -> [(id: ItemID, change: Int)] {
        let sql = "SELECT id, change FROM items WHERE change >= ? AND change < ? ORDER BY change LIMIT ?"
        return try database.rows(sql, changes.lowerBound, changes.upperBound, limit) { (try $0.itemID(0), $0.int(1)) }
    }

    /// The items that a story's thread has, the story among them.
    package func members(of thread: ItemID) throws -> [ItemID] {
        try ids("SELECT id FROM items WHERE thread = ?", thread)
    }

    package func members(of thread: ItemID, readBefore stamp: Stamp) throws -> [ItemID] {
        try ids("SELECT id FROM items WHERE thread = ? AND read_at < ?", thread, stamp.microseconds)
    }

    /// The thread that has the item, found without decompressing it.
    package func thread(holding id: ItemID) throws -> ItemID? {
        try ids("SELECT thread FROM items WHERE id = ?", id).first
    }

    func memberRows(of thread: ItemID) throws -> [ItemRow] {
        try database.rows(Self.selectRows + " WHERE thread = ?", thread, read: itemRow)
    }

    /// The items that name this one as their parent, and that no thread has. Not all of them need be held.
    package func unplacedReplies(to parent: ItemID) throws -> [ItemID] {
        try ids("SELECT id FROM items WHERE thread IS NULL AND parent = ?", parent)
    }

    /// The held items of a range, by rising ID.
    package func summaries(in range: ClosedRange<Int>) throws -> [ItemSummary] {
        let sql = "SELECT id, flags, thread, parent FROM items WHERE id BETWEEN ? AND ? AND record NOT NULL"
        return try database.rows(sql, range.lowerBound, range.upperBound) { row in
            ItemSummary(
                id: try row.itemID(0), flags: ItemRow.Flags(rawValue: row.int(1)),
                thread: ItemID(row.int(2)), parent: ItemID(row.int(3)))
        }
    }

    /// Some of the newest items that the site has given.
    package func readableItems(limit: Int) throws -> [ItemID] {
        try ids(
            """
            SELECT id FROM (SELECT * FROM items ORDER BY id DESC LIMIT 10000)
            WHERE record NOT NULL AND read_at > 0 AND failure IS NULL LIMIT ?
            """, limit)
    }

    /// The held items with the lowest and the highest ID. Nil if there are none.
    package func itemBounds() throws -> (first: Item, last: Item)? {
        let ends = try ["ASC", "DESC"].compactMap { order in
            try database.first(Self.selectRows + " WHERE record NOT NULL ORDER BY id \(order) LIMIT 1", read: itemRow)?
                .item
        }
        return ends.count == 2 ? (ends[0], ends[1]) : nil
    }

    /// The lowest and the highest ID that has a row. Both are 0 if none has.
    func rowBounds() throws -> (lowest: Int, highest: Int) {
        let sql = "SELECT (SELECT min(id) FROM items), (SELECT max(id) FROM items)"
        return try database.first(sql) { ($0.int(0), $0.int(1)) } ?? (0, 0)
    }

    /// The held comments that no thread has.
    package func orphans() throws -> [(id: ItemID, parent: ItemID)] {
        let sql = """
            SELECT id, parent FROM items INDEXED BY unplaced_items
            WHERE thread IS NULL AND parent NOT NULL AND record NOT NULL
            """
        return try database.rows(sql) { (try $0.itemID(0), try $0.itemID(1)) }
    }

    /// How many held comments no thread has.
    package func orphanCount() throws -> Int {
        // Each count needs only its index, and the second is small.
        let sql = """
            SELECT (SELECT count(*) FROM items INDEXED BY unplaced_items WHERE thread IS NULL AND parent NOT NULL)
                - (SELECT count(*) FROM items INDEXED BY vacant_items 
                    WHERE record IS NULL AND failure IS NULL AND parent NOT NULL)
            """
        return try database.first(sql) { $0.int(0) } ?? 0
    }

    /// The IDs that the site has never given: how many, and the first of them.
    package func unreadable(limit: Int) throws -> (count: Int, ids: [ItemID]) {
        let source = "items INDEXED BY unreadable_items WHERE record IS NULL AND failure NOT NULL"
        return try (
            database.first("SELECT count(*) FROM \(source)") { $0.int(0) } ?? 0,
            ids("SELECT id FROM \(source) ORDER BY id LIMIT ?", limit)
        )
    }

    // MARK: Forgetting

    package func forgotten() throws -> [Forgotten] {
        try database.rows("SELECT target, typeof(target) = 'text' FROM forgotten") { row in
            row.bool(1) ? .user(row.text(0)) : .item(try row.itemID(0))
        }
    }

    package func setForgotten(_ target: Forgotten, _ isForgotten: Bool) throws {
        let sql = isForgotten ? "INSERT OR IGNORE INTO forgotten VALUES (?)" : "DELETE FROM forgotten WHERE target = ?"
        switch target {
        case .user(let name): try database.run(sql, name)
        case .item(let id): try database.run(sql, id)
        }
    }

    // MARK: Writing

    func save(_ rows: [ItemRow]) throws {
        try trainDictionaryIfDue(adding: rows)
        var newlyHeld = 0
        try withRecords(of: rows) { row, record in
            try save(row, record: record)

            newlyHeld += (row.isHeld ? 1 : 0) - (row.isHeldInStore ? 1 : 0)
            row.isHeldInStore = row.isHeld
        }
        try add(newlyHeld, to: .heldItems)
    }

    /// Returns the IDs whose rows it has dropped.
    func purgeVacantRows(removals: Stamp, passedOver: Stamp) throws -> [ItemID] {
        let purged = try database.rows(
            """
            DELETE FROM items INDEXED BY vacant_items
            WHERE record IS NULL AND read_at < ?2 AND failure IS NULL AND flags & ?3 = 0 AND (change IS NULL OR read_at < ?1)
            RETURNING id, change
            """, removals.microseconds, passedOver.microseconds, ItemRow.Flags.deleted.rawValue
        ) { (id: try $0.itemID(0), change: $0.int(1)) }
        if let last = purged.map(\.change).max(), try last > number(.purgedChange) ?? 0 {
            try set(.purgedChange, to: last)
        }
        return purged.map(\.id)
    }

    /// Gives each row the record that it is to be written with, if any. Many are compressed on another thread meanwhile.
    private func withRecords(of rows: [ItemRow], _ body: (ItemRow, [UInt8]?) throws -> Void) throws {
        let encoder = try codec.encoder()
        var unsaved = rows.makeIterator()
        func take(_ records: [[UInt8]?]) throws {
            for record in records { try unsaved.next().map { try body($0, record) } }
        }
        guard rows.count > Self.rowsPerPiece else { return try take(encoder.encode(rows.map(\.unsavedContent))) }
        var work = OrderedWork<[[UInt8]?]>(name: "compress", threads: 1)
        for start in stride(from: 0, to: rows.count, by: Self.rowsPerPiece) {
            let contents = rows[start...].prefix(Self.rowsPerPiece).map(\.unsavedContent)
            try work.add { encoder.encode(contents) }.map(take)
        }
        while let records = work.next() { try take(records) }
    }

    private func save(_ row: ItemRow, record: [UInt8]?) throws {
        if row.unsaved.isChange { row.change = try nextChange() }
        if row.hasRecord { row.flags.insert(.wasPublished) }
        let placement = row.placement
        let parent = placement == nil ? row.container : placement?.parent
        let parentBy = placement == nil && row.isHeld && parent != nil ? Self.roomForPlacement : placement?.parentBy
        switch row.unsaved {
        case .nothing: break
        case .stamp: try database.run("UPDATE items SET read_at = ? WHERE id = ?", row.readAt.microseconds, row.id)
        case .columns, .columnsAsChange:
            try database.run(
                """
                UPDATE items SET change = ?2, flags = ?3, read_at = ?4, thread = ?5, parent = ?6, depth = ?7,
                    parent_by = ?8, failure = ?9 WHERE id = ?1
                """, row.id, row.change, row.flags.rawValue, row.readAt.microseconds, placement?.thread, parent,
                placement?.depth, parentBy, row.failure)
        case .record, .recordAsChange:
            try database.run(
                "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row.id, row.change,
                row.flags.rawValue, row.readAt.microseconds, placement?.thread, parent, placement?.depth,
                parentBy, row.failure, record)
        }
    }

    /// It learns from the latest items, since those to come are most like them.
    private func trainDictionaryIfDue(adding rows: [ItemRow]) throws {
        let added = rows.filter { $0.isHeld && !$0.isHeldInStore }
        guard !added.isEmpty, try codec.isTrainingDue(holding: added.count + (number(.heldItems) ?? 0)) else { return }
        let fresh = added.suffix(RecordCodec.maxSamples)
        let sql = Self.selectRows + " WHERE change NOT NULL AND record NOT NULL ORDER BY change DESC LIMIT ?"
        let stored = try database.rows(sql, RecordCodec.maxSamples - fresh.count, read: itemRow)
        try codec.train(on: (fresh + stored).compactMap(\.item))
    }

    private func itemRow(_ columns: Row) throws -> ItemRow {
        let row = ItemRow(id: try columns.itemID(0))
        row.change = columns.optionalInt(1)
        row.flags = ItemRow.Flags(rawValue: columns.int(2))
        row.readAt = Stamp(microseconds: columns.int(3))
        row.container = ItemID(columns.int(5))
        row.failure = columns.optionalText(8)
        guard !columns.isNull(9) else { return row }
        row.placement = ItemID(columns.int(4)).map {
            Placement(
                thread: $0, parent: row.container, depth: columns.optionalInt(6), parentBy: columns.optionalText(7))
        }
        (row.item, row.doubts) = try codec.decode(columns.raw(9), id: row.id)
        row.container = row.item?.container
        row.isHeldInStore = true
        return row
    }
}

extension ItemRow {
    fileprivate var unsavedContent: RecordEncoder.Content? {
        guard unsaved >= .record, let item else { return nil }
        return RecordEncoder.Content(item: item, doubts: doubts)
    }
}
