import Primitives

/// The terms of the slots that one batch adds to a segment.
///
/// They are logged as they come, and sorted by term only at the end. Adding each to its term's own list would miss the
/// processor's cache on nearly every word.
struct NewPostings {
    private var keys: [[UInt8]] = []
    /// Each term's place in `keys`, by a digest of it, which is far quicker to look up than its bytes.
    private var numbers: [UInt64: UInt32] = [:]
    /// The number of every term that was added, slot after slot.
    private var log: [UInt32] = []
    /// Each slot, and where its terms end in `log`.
    private var slots: [(slot: UInt16, end: Int)] = []

    /// Roughly what it takes in memory, once it is sorted.
    var bytes: Int { keys.count * 128 + log.count * 8 }

    /// - Precondition: The slot is above all that were added before.
    mutating func add(_ item: IndexedItem, at slot: Int) {
        item.forEachTerm { log.append(number(of: $0)) }
        slots.append((UInt16(slot), log.count))
    }

    /// Each term with its slots, which rise. The terms are in order, so that the pages of a new segment are filled.
    func lists() -> [(key: [UInt8], slots: ArraySlice<UInt16>)] {
        let lists = Array(zip(keys, slotsByTerm()))
        return (lists + Self.initials(of: lists)).sorted { $0.0.lexicographicallyPrecedes($1.0) }
    }

    private mutating func number(of term: Term) -> UInt32 {
        let digest = Digest(of: term.value).low &+ UInt64(term.sort.rawValue)
        if let number = numbers[digest] { return number }
        numbers[digest] = UInt32(keys.count)
        keys.append(term.key)
        return UInt32(keys.count - 1)
    }

    /// A counting sort. A term that an item has twice leaves a gap at the end of its share.
    private func slotsByTerm() -> [ArraySlice<UInt16>] {
        var starts = [Int](repeating: 0, count: keys.count + 1)
        for number in log { starts[Int(number) + 1] += 1 }
        for number in keys.indices { starts[number + 1] += starts[number] }

        var sorted = [UInt16](repeating: 0, count: log.count)
        var ends = starts
        var next = 0
        for (slot, end) in slots {
            for number in log[next..<end].lazy.map(Int.init)
            where ends[number] == starts[number] || sorted[ends[number] - 1] != slot {
                sorted[ends[number]] = slot
                ends[number] += 1
            }
            next = end
        }
        return keys.indices.map { sorted[starts[$0]..<ends[$0]] }
    }

    private static func initials(of lists: [([UInt8], ArraySlice<UInt16>)]) -> [([UInt8], ArraySlice<UInt16>)] {
        let words = lists.filter { key, _ in key[0] == Term.Sort.text.rawValue }
        return Dictionary(grouping: words) { key, _ in key[1] }.map { initial, words in
            var union = BitSet(limit: Segment.maxSlots)
            for (_, slots) in words { for slot in slots { union.insert(Int(slot)) } }
            return (Term(.initial, [initial]).key, union.members.map(UInt16.init)[...])
        }
    }
}
