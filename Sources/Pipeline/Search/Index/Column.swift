/// One number, or none, for each slot of a segment. Each takes as many bytes as the largest needs.
struct Column: Sendable {
    /// The raw values are stored.
    enum Name: Int, CaseIterable {
        case id, time, thread, parent, depth, score, comments
    }

    /// What is known of a column without reading it. It never narrows, so it may cover values that have gone.
    struct Extent {
        /// Nil if there is no value at all.
        var values: ClosedRange<Int>?
        /// Whether some slot has no value.
        var hasGaps = false

        mutating func include(_ value: Int?) {
            guard let value else {
                hasGaps = true
                return
            }
            values = min(value, values?.lowerBound ?? value)...max(value, values?.upperBound ?? value)
        }
    }

    /// Beyond any number that a filter can name, and small enough to encode.
    static let valueRange = -(1 << 61)...(1 << 61)
    /// A column grows in steps, since SQLite rewrites only the pages that differ if a value keeps its length.
    private static let slotsPerStep = 2048
    /// So that eight bytes can be loaded at any slot.
    private static let padding = 7

    private(set) var width = 1
    private(set) var bytes: [UInt8] = []

    init() {}

    /// Nil unless the bytes hold that many slots.
    init?(width: Int, bytes: [UInt8], slots: Int) {
        let capacity = (slots + Self.slotsPerStep - 1) / Self.slotsPerStep * Self.slotsPerStep
        guard (1...8).contains(width), bytes.count >= capacity * width + Self.padding else { return nil }
        self.width = width
        self.bytes = bytes
    }

    @inline(__always) subscript(slot: Int) -> Int? { Self.value(of: code(at: slot)) }

    /// The slots whose value passes the test.
    @inline(__always) func filter(_ slots: BitSet, where test: (Int) -> Bool) -> BitSet {
        withCodes(below: slots.limit) { codes in slots.filter { Self.value(of: codes[$0]).map(test) ?? false } }
    }

    /// For each of the slots that has one.
    @inline(__always) func forEachValue(at slots: BitSet, _ body: (Int) -> Void) {
        withCodes(below: slots.limit) { codes in slots.forEachMember { Self.value(of: codes[$0]).map(body) } }
    }

    /// - Precondition: The value is within ``valueRange``.
    mutating func set(_ value: Int?, at slot: Int) {
        // Zigzag, which keeps a small negative number small, and then 1 more, since 0 is no value.
        let code = value.map { UInt64(truncatingIfNeeded: ($0 << 1) ^ ($0 >> 63)) + 1 } ?? 0
        let neededWidth = (71 - code.leadingZeroBitCount) / 8
        if neededWidth > width || slot >= capacity {
            resize(
                width: max(width, neededWidth),
                capacity: max(capacity, (slot / Self.slotsPerStep + 1) * Self.slotsPerStep))
        }
        put(code, at: slot)
    }

    private var capacity: Int { max(0, bytes.count - Self.padding) / width }

    /// Reads with no check, since a scan checks once for all its slots.
    private struct Codes {
        let bytes: UnsafeRawBufferPointer
        let width: Int
        let mask: UInt64

        @inline(__always) subscript(slot: Int) -> UInt64 {
            bytes.loadUnaligned(fromByteOffset: slot &* width, as: UInt64.self).littleEndian & mask
        }
    }

    @inline(__always) private func withCodes<Value>(below limit: Int, _ body: (Codes) -> Value) -> Value {
        precondition(limit * width + Self.padding <= bytes.count, "The column has every slot of its segment")
        let mask = UInt64.max &>> UInt64(truncatingIfNeeded: 64 - 8 * width)
        return bytes.withUnsafeBytes { body(Codes(bytes: $0, width: width, mask: mask)) }
    }

    @inline(__always) private func code(at slot: Int) -> UInt64 { withCodes(below: slot + 1) { $0[slot] } }

    @inline(__always) private static func value(of code: UInt64) -> Int? {
        code == 0 ? nil : Int(truncatingIfNeeded: (code &- 1) >> 1) ^ (0 &- Int(truncatingIfNeeded: (code &- 1) & 1))
    }
    private mutating func put(_ code: UInt64, at slot: Int) {
        for index in 0..<width { bytes[slot * width + index] = UInt8(truncatingIfNeeded: code >> (8 * index)) }
    }

    private mutating func resize(width newWidth: Int, capacity newCapacity: Int) {
        let length = newCapacity * newWidth + Self.padding
        guard newWidth != width else {
            bytes += repeatElement(0, count: length - bytes.count)
            return
        }
        let old = self
        width = newWidth
        bytes = Array(repeating: 0, count: length)
        for slot in 0..<old.capacity { put(old.code(at: slot), at: slot) }
    }
}
