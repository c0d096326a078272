/// A set of the numbers below some limit. Two that are combined must have the same limit.
struct BitSet: Equatable {
    private(set) var words: [UInt64]

    init(limit: Int) { words = Array(repeating: 0, count: (limit + 63) / 64) }

    private init(words: [UInt64]) { self.words = words }

    /// Bits past the limit are dropped, so that a damaged value names no slot that does not exist.
    init(bytes: UnsafeRawBufferPointer, limit: Int) {
        self.init(limit: limit)
        words.withUnsafeMutableBytes { $0.copyMemory(from: UnsafeRawBufferPointer(rebasing: bytes.prefix($0.count))) }
        if limit % 64 != 0 { words[words.count - 1] &= (1 << UInt64(limit % 64)) - 1 }
    }

    var bytes: [UInt8] { words.withUnsafeBytes(Array.init) }
    var count: Int { words.reduce(0) { $0 &+ $1.nonzeroBitCount } }
    /// No member reaches it.
    var limit: Int { words.count * 64 }
    var isEmpty: Bool { words.allSatisfy { $0 == 0 } }
    /// The empty set with the same limit.
    var emptied: BitSet { BitSet(limit: limit) }

    func contains(_ number: Int) -> Bool { words[number >> 6] & Self.bit(number) != 0 }
    mutating func insert(_ number: Int) { words[number >> 6] |= Self.bit(number) }
    mutating func remove(_ number: Int) { words[number >> 6] &= ~Self.bit(number) }

    mutating func grow(toLimit limit: Int) {
        words += repeatElement(0, count: max(0, (limit + 63) / 64 - words.count))
    }

    func union(_ other: BitSet) -> BitSet { combined(with: other) { $0 | $1 } }
    func intersection(_ other: BitSet) -> BitSet { combined(with: other) { $0 & $1 } }
    func subtracting(_ other: BitSet) -> BitSet { combined(with: other) { $0 & ~$1 } }

    /// In rising order.
    @inline(__always) func forEachMember(_ body: (Int) throws -> Void) rethrows {
        for index in words.indices {
            var rest = words[index]
            while rest != 0 {
                try body(index << 6 | rest.trailingZeroBitCount)
                rest &= rest - 1
            }
        }
    }

    @inline(__always) func filter(_ isKept: (Int) -> Bool) -> BitSet {
        mapWords { index, word in
            var kept: UInt64 = 0
            var rest = word
            while rest != 0 {
                kept |= isKept(index &<< 6 | rest.trailingZeroBitCount) ? rest & (0 &- rest) : 0
                rest &= rest &- 1
            }
            return kept
        }
    }
    var members: [Int] {
        var members: [Int] = []
        forEachMember { members.append($0) }
        return members
    }

    private static func bit(_ number: Int) -> UInt64 { 1 &<< UInt64(truncatingIfNeeded: number) }

    @inline(__always) private func combined(with other: BitSet, by operation: (UInt64, UInt64) -> UInt64) -> BitSet {
        precondition(words.count == other.words.count, "The sets have one limit")
        return other.words.withUnsafeBufferPointer { others in mapWords { operation($1, others[$0]) } }
    }

    /// With no check in its loop, so that the compiler can take several words at a time.
    @inline(__always) private func mapWords(_ transform: (_ index: Int, _ word: UInt64) -> UInt64) -> BitSet {
        words.withUnsafeBufferPointer { words in
            let mapped = [UInt64](unsafeUninitializedCapacity: words.count) { mapped, count in
                for index in words.indices { mapped[index] = transform(index, words[index]) }
                count = words.count
            }
            return BitSet(words: mapped)
        }
    }
}
