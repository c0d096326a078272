import Model
import Primitives

/// Where an item stands in a story's thread. An item is in at most one.
package struct Placement: Equatable, Sendable {
    package let thread: ItemID
    /// The item that lists it, which its own `parent` may contradict. Nil for the story.
    package let parent: ItemID?
    /// Nil for the story, and for a poll's option.
    package let depth: Int?
    package let parentBy: String?

    package init(thread: ItemID, parent: ItemID?, depth: Int?, parentBy: String?) {
        self.thread = thread
        self.parent = parent
        self.depth = depth
        self.parentBy = parentBy
    }

    package var isOption: Bool { parent != nil && depth == nil }
}

/// All that the store knows of one ID. The writer changes it through an ``ItemCache``.
package final class ItemRow {
    /// The bits are stored. Those that repeat the item let a query choose rows without decompressing them.
    package struct Flags: OptionSet, Sendable {
        package let rawValue: Int

        package init(rawValue: Int) { self.rawValue = rawValue }

        package static let live = Flags(rawValue: 1 << 0)
        package static let story = Flags(rawValue: 1 << 1)
        /// It has had an item record, so consumers must be told when it has none.
        package static let wasPublished = Flags(rawValue: 1 << 2)
        /// The site has said so. This outlasts the item's expiry, so that no older read brings its text back.
        package static let deleted = Flags(rawValue: 1 << 3)
        /// It only counts as deleted, because of `threadmill forget`.
        package static let forgotten = Flags(rawValue: 1 << 4)
    }

    package let id: ItemID
    /// Nil unless the item is held.
    package internal(set) var item: Item?
    /// No read that it rests on began after this. So a read with a later stamp is certainly newer.
    package internal(set) var readAt = Stamp.distantPast
    package internal(set) var placement: Placement?
    /// Why it could not be read, once that has lasted long enough to be said.
    package internal(set) var failure: String?
    /// The kids that the site has stopped listing, each with when. They stay in `kids` until a later read agrees.
    package internal(set) var doubts: [ItemID: Stamp] = [:]
    package internal(set) var flags: Flags = []
    /// Nil until it has first been held.
    package internal(set) var change: Int?
    /// What it says that it is under. An item that was read and passed over keeps this too.
    package internal(set) var container: ItemID?

    /// The item as it was before this transaction first replaced it, until its thread has been settled.
    package internal(set) var replaced: Item?
    var unsaved = Unsaved.nothing
    var isHeldInStore = false
    var rendering = CommentRendering()

    /// What the next flush must write. Each case includes those before it.
    enum Unsaved: Comparable {
        case nothing, stamp, columns, columnsAsChange, record, recordAsChange
    }

    init(id: ItemID) { self.id = id }

    /// A row that is in no store, for a thread that is only printed.
    package convenience init(_ item: Item) {
        self.init(id: item.id)
        self.item = item
        container = item.container
        flags = item.isLive ? .live : []
    }

    // Another module that reached these through `item` would copy all of it.
    package var isHeld: Bool { if case .some = item { true } else { false } }
    package var children: [ItemID]? { item?.children }
    package var author: String? { item?.by }
    package var isLive: Bool { flags.contains(.live) }
    package var isImported: Bool { readAt == .ofDumps && isHeld }

    /// Whether it has a record on `items`.
    package var hasRecord: Bool { isLive && placement?.isOption == false }
}
