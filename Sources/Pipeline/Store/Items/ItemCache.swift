import Model
import Primitives

/// The writer's view of the rows. Changes are made here, and ``flush()`` writes each row once for its transaction.
///
/// It keeps the rows that were used last, so a busy thread is neither decompressed nor cleaned again for each comment.
package final class ItemCache {
    /// About how much memory the rows may take between transactions.
    private static let maxBytes = 32 << 20
    /// What a row takes besides its text.
    private static let bytesPerRow = 450

    private let store: Store
    /// A row that is used moves to `recent`. When that is full it becomes `earlier`, and the rest is dropped.
    private var recent: [ItemID: ItemRow] = [:]
    private var earlier: [ItemID: ItemRow] = [:]
    private var recentBytes = 0
    private var unsaved: [ItemRow] = []
    /// The store has no row outside these IDs. Most of what an import or a backfill brings is, so it is not looked for.
    private var storedIDs: (lowest: Int, highest: Int)?

    package init(store: Store) { self.store = store }

    /// An ID that the store has never heard of gets an empty row.
    package subscript(id: ItemID) -> ItemRow {
        get throws {
            if let row = recent[id] { return row }
            let row = try earlier.removeValue(forKey: id) ?? storedRow(id) ?? ItemRow(id: id)
            recent[id] = row
            recentBytes += Self.bytesPerRow + (row.item?.estimatedBytes ?? 0) + row.rendering.bytes
            return row
        }
    }

    /// Nil unless the row was used lately. It asks nothing of the store.
    package func rowAtHand(_ id: ItemID) -> ItemRow? { recent[id] }

    /// Holds the item, in place of whatever the row had.
    package func hold(_ item: Item, in row: ItemRow, readAt: Stamp, doubts: [ItemID: Stamp] = [:]) {
        if row.replaced == nil { row.replaced = row.item }
        recentBytes += item.estimatedBytes
        row.item = item
        row.container = item.container
        row.readAt = readAt
        row.doubts = doubts
        row.failure = nil
        row.rendering = CommentRendering()
        row.flags.subtract([.live, .story])
        if item.isLive { row.flags.insert(.live) }
        if item.isStory { row.flags.insert(.story) }
        mark(row, .recordAsChange)
    }

    /// For a read that found the item as it is held.
    package func confirm(_ row: ItemRow, readAt: Stamp, doubts: [ItemID: Stamp]) {
        mark(row, doubts != row.doubts ? .record : row.failure != nil ? .columns : .stamp)
        row.readAt = readAt
        row.doubts = doubts
        row.failure = nil
    }

    /// Remembers that an item which is not held was read, and what it is under.
    package func passOver(_ item: Item, in row: ItemRow, readAt: Stamp) {
        precondition(!row.isHeld, "A held item is kept current")
        row.readAt = readAt
        row.container = item.container
        row.failure = nil
        mark(row, .record)
    }

    /// Stops holding the item. Its row stays for a time, so that cursors learn of the removal.
    package func remove(_ row: ItemRow, at stamp: Stamp) {
        guard row.isHeld || row.failure != nil else { return }
        mark(row, row.isHeld ? .recordAsChange : .record)
        row.item = nil
        row.placement = nil
        row.container = nil
        row.failure = nil
        row.doubts = [:]
        row.readAt = stamp
        row.rendering = CommentRendering()
        row.flags.formIntersection([.wasPublished, .deleted])
    }

    package func place(_ row: ItemRow, at placement: Placement?) {
        precondition(row.isHeld, "Only a held item is in a thread")
        row.replaced = nil
        guard placement != row.placement else { return }
        row.placement = placement
        mark(row, .columnsAsChange)
    }

    /// The first reason stands, so that a cause that wavers does not rewrite the document.
    package func setFailure(_ reason: String, of row: ItemRow, at stamp: Stamp) {
        row.failure = row.failure ?? reason
        guard !row.isHeld else { return mark(row, .columns) }
        row.readAt = stamp
        row.container = nil
        mark(row, .record)
    }

    package func set(_ flag: ItemRow.Flags, to isSet: Bool, in row: ItemRow) {
        guard row.flags.contains(flag) != isSet else { return }
        row.flags.formSymmetricDifference(flag)
        mark(row, row.isHeld ? .columns : .record)
    }

    /// For an item whose record has changed because its thread has, as with a new title.
    package func republish(_ row: ItemRow) { mark(row, row.isHeld ? .columnsAsChange : .recordAsChange) }

    /// Writes what has changed. Call it before the transaction ends. A row that was got earlier must not be used after.
    package func flush() throws {
        if !unsaved.isEmpty {
            try store.save(unsaved.sorted { $0.id < $1.id })
            storedIDs = nil
        }
        for row in unsaved {
            row.unsaved = .nothing
            row.replaced = nil
        }
        unsaved = []
        guard recentBytes > Self.maxBytes / 2 else { return }
        // One thread can be larger than the whole cache.
        earlier = recentBytes > Self.maxBytes ? [:] : recent
        recent = [:]
        recentBytes = 0
    }

    /// Drops the rows of removals that are older than `removals`, and of other items that are not held.
    package func purge(removals: Stamp, passedOver: Stamp) throws {
        try flush()
        for id in try store.purgeVacantRows(removals: removals, passedOver: passedOver) {
            recent[id] = nil
            earlier[id] = nil
        }
    }

    private func storedRow(_ id: ItemID) throws -> ItemRow? {
        let bounds = try storedIDs ?? store.rowBounds()
        storedIDs = bounds
        return bounds.lowest <= id.rawValue && id.rawValue <= bounds.highest ? try store.row(id) : nil
    }

    private func mark(_ row: ItemRow, _ level: ItemRow.Unsaved) {
        if row.unsaved == .nothing { unsaved.append(row) }
        let isChange = level.isChange || row.unsaved.isChange
        let highest = max(level, row.unsaved)
        row.unsaved = isChange && highest == .record ? .recordAsChange : highest
    }
}

extension ItemRow.Unsaved {
    var isChange: Bool { self == .columnsAsChange || self == .recordAsChange }
}
