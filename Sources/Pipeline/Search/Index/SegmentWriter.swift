/// Gathers what one batch does to one segment, so that each list and each column is written once.
final class SegmentWriter {
    private(set) var segment: Segment

    private let index: Index
    /// How many slots the stored segment has.
    private let savedSlots: Int
    private var columns: [(column: Column, extent: Column.Extent)?] = Column.Name.allCases.map { _ in nil }
    private var postings = NewPostings()

    init(_ segment: Segment, in index: Index) {
        self.segment = segment
        self.index = index
        savedSlots = segment.slots
    }

    /// Roughly what it holds in memory.
    var pendingBytes: Int { postings.bytes + columns.reduce(0) { $0 + ($1?.column.bytes.count ?? 0) } }

    func append(_ item: IndexedItem) throws -> Address {
        let slot = segment.slots
        for name in segment.kind.columns { try set(item[name], at: slot, in: name) }
        segment.slots += 1
        segment.live.grow(toLimit: segment.slots)
        segment.live.insert(slot)
        postings.add(item, at: slot)
        return Address(segment: segment.number, slot: slot)
    }

    /// Takes a story's new score and number of comments.
    func update(_ slot: Int, from item: IndexedItem) throws {
        try checkIsLive(slot)
        guard segment.kind == .stories else { return }
        for name in [Column.Name.score, .comments] { try set(item[name], at: slot, in: name) }
    }

    func release(_ slot: Int) throws {
        try checkIsLive(slot)
        segment.live.remove(slot)
    }

    func save() throws {
        try index.save(segment)
        for (name, changed) in zip(Column.Name.allCases, columns) {
            if let changed { try index.save(changed.column, changed.extent, as: name, of: segment) }
        }
        for (key, slots) in postings.lists() {
            var list = savedSlots == 0 ? Index.StoredList() : try index.postingList(for: key, in: segment)
            try PostingList.append(slots, to: &list.bytes)
            try index.save(list, for: key, in: segment)
        }
    }

    private func checkIsLive(_ slot: Int) throws {
        guard slot < segment.slots, segment.live.contains(slot) else {
            throw IndexDamage("an item's slot is not its own")
        }
    }

    private func set(_ value: Int?, at slot: Int, in name: Column.Name) throws {
        if columns[name.rawValue] == nil {
            var stored = segment
            stored.slots = savedSlots
            columns[name.rawValue] =
                savedSlots == 0
                ? (Column(), Column.Extent()) : try (index.column(name, of: stored), index.extent(of: name, in: stored))

        }
        columns[name.rawValue]?.column.set(value, at: slot)
        columns[name.rawValue]?.extent.include(value)
    }

}
