import Model
import Primitives
import Store

/// Decides what a read does to an item's row, whoever asked for it. Reads may come late, out of order and many times.
///
/// A dump's row is a read with the oldest stamp, and `forget` is a deletion.
final class Merge {
    /// A reply may be a few seconds old. What it takes away is believed only if a read this much later agrees.
    static let confirmationTime = Duration.seconds(10)

    enum Outcome {
        case unchanged
        case added
        case replaced(Item)
    }

    private let items: ItemCache
    private let schedule: Schedule
    var forgotten: Set<Forgotten>
    /// Whether the store has ever been found to be behind the broker.
    var isRestored = false

    init(store: Store, items: ItemCache, schedule: Schedule) throws {
        self.items = items
        self.schedule = schedule
        forgotten = Set(try store.forgotten())
    }

    /// Takes a read of an item that is to be held.
    func merge(_ found: Item, readAt stamp: Stamp, into row: ItemRow, order: Order.ID? = nil, in turn: Turn) throws
        -> Outcome
    {
        let isDump = stamp == .ofDumps
        if isDump, row.isHeld, !mayImport(over: row) { return .unchanged }
        // A fetcher's stamps may lag. So the row gets this turn's, which no read that has already begun can pass.
        let readAt = isDump ? stamp : turn.stamp
        let isNewer = isDump || stamp > row.readAt
        let isNewlyDeleted = found.isDeleted && !isDump && !row.flags.contains(.deleted)
        var item = withoutDeletedText(found, in: row)
        func doubt(after delay: Duration = .zero) throws {
            try schedule.reread(row.id, because: .doubted, after: delay, order: order, in: turn)
        }

        guard let held = row.item else {
            // A read that may be later than this one came while the item was not wanted, and was passed over.
            if !isNewer, row.failure == nil { try doubt() }
            hold(item, found: found, in: row, readAt: readAt)
            return .added
        }
        if !isNewer {
            // It may still be the later of the two, and only one more read can tell.
            if !item.isIdentical(to: held) { try doubt() }
            guard isNewlyDeleted else { return .unchanged }
            item.kids = held.kids
        } else if item.isDelayed, !held.isDelayed, stamp - row.readAt < Self.confirmationTime, !isDump {
            try doubt(after: Self.confirmationTime)
            return .unchanged
        }

        let doubts =
            row.isImported ? [:] : try keepUnconfirmedKids(of: row, in: &item, readAt: stamp, order: order, turn)
        guard !item.isIdentical(to: held) || isNewlyDeleted else {
            if !isDump { items.confirm(row, readAt: readAt, doubts: doubts) }
            return .unchanged
        }
        hold(item, found: found, in: row, readAt: readAt, doubts: doubts)
        return .replaced(held)
    }

    /// Remembers a read of an item that is not to be held, in case an older read of it is on its way and is.
    func passOver(_ found: Item, in row: ItemRow, turn: Turn) {
        items.passOver(found, in: row, readAt: turn.stamp)
        if let container = found.container { turn.unplaced[container, default: []].append(row.id) }
        if found.isDeleted { markDeleted(row) }
    }

    /// Returns whether the row has changed.
    func applyForgetting(to row: ItemRow) -> Bool {
        guard let held = row.item, !row.flags.contains(.forgotten), isForgotten(held) else { return false }
        hold(held.erased, found: held, in: row, readAt: row.readAt, doubts: row.doubts)
        return true
    }

    private func hold(_ item: Item, found: Item, in row: ItemRow, readAt: Stamp, doubts: [ItemID: Stamp] = [:]) {
        items.hold(item, in: row, readAt: readAt, doubts: doubts)
        if found.isDeleted, readAt != .ofDumps { markDeleted(row) }
        if isForgotten(found), !row.flags.contains(.forgotten) { withdrawAfterRestore(row) }
        items.set(.forgotten, to: isForgotten(found), in: row)
    }

    private func markDeleted(_ row: ItemRow) {
        guard !row.flags.contains(.deleted) else { return }
        items.set(.deleted, to: true, in: row)
        withdrawAfterRestore(row)
    }

    /// The store may have held and published the item in the time that a restore has undone.
    private func withdrawAfterRestore(_ row: ItemRow) {
        guard isRestored else { return }
        items.set(.wasPublished, to: true, in: row)
        items.republish(row)
    }

    /// A dump replaces only an earlier dump's row, and not one that is deleted.
    private func mayImport(over row: ItemRow) -> Bool {
        row.isImported && (row.item?.isDeleted == false || row.flags.contains(.forgotten))
    }

    private func isForgotten(_ item: Item) -> Bool {
        guard !forgotten.isEmpty else { return false }
        return forgotten.contains(.item(item.id)) || item.by.map { forgotten.contains(.user($0)) } == true
    }

    /// Deleted stays deleted. A copy that says otherwise can still tell of new replies.
    private func withoutDeletedText(_ found: Item, in row: ItemRow) -> Item {
        if isForgotten(found) { return found.erased }
        var item = found
        if found.isDeleted {
            item.text = nil
        } else if row.flags.contains(.deleted) {
            item = row.item ?? found.erased
            item.kids = found.kids
        }
        return item
    }

    /// Puts back the kids that the item's new copy lacks, unless they have moved or an earlier copy lacked them too.
    /// - Returns: The doubts that remain.
    private func keepUnconfirmedKids(
        of row: ItemRow, in item: inout Item, readAt stamp: Stamp, order: Order.ID?, _ turn: Turn
    ) throws -> [ItemID: Stamp] {
        guard let heldKids = row.item?.kids, heldKids != item.kids else { return [:] }
        var listed = Set(item.kids)
        var doubts: [ItemID: Stamp] = [:]
        for (index, id) in heldKids.enumerated() where listed.insert(id).inserted {
            let kid = try items[id]
            guard kid.isHeld, kid.container ?? row.id == row.id else { continue }
            let since = row.doubts[id] ?? turn.stamp
            guard stamp - since < Self.confirmationTime else { continue }
            doubts[id] = since
            item.kids.insert(id, at: min(index, item.kids.count))
            // The kid itself may show that it has moved.
            if row.doubts[id] == nil { try schedule.reread(id, because: .doubted, order: order, in: turn) }
        }
        if let oldest = doubts.values.min() {
            let wait = oldest + Self.confirmationTime - turn.stamp + .milliseconds(100)
            try schedule.reread(row.id, because: .doubted, after: wait, order: order, in: turn)
        }
        return doubts
    }
}
