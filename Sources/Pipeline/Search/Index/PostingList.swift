/// The slots of a segment that have one term, as they are stored.
///
/// A list is the gaps between its slots, each a varint, for as long as that is shorter than a bitmap of a whole
/// segment. From then on it is that bitmap, so its length tells which it is.
enum PostingList {
    private static let bitmapBytes = Segment.maxSlots / 8

    /// - Parameters:
    ///   - slots: Rising, and above all that the list has.
    ///   - list: Empty for a new term.
    static func append(_ slots: some Sequence<UInt16>, to list: inout [UInt8]) throws(IndexDamage) {
        guard list.count != bitmapBytes else {
            for slot in slots { list[Int(slot >> 3)] |= 1 << UInt8(slot & 7) }
            return
        }
        var last = -1
        try forEachSlot(in: list) { last = $0 }
        for slot in slots {
            var gap = Int(slot) - last - 1
            guard gap >= 0 else { throw IndexDamage("a term has a slot that is not yet in use") }
            while gap >= 0x80 {
                list.append(UInt8(gap & 0x7F) | 0x80)
                gap >>= 7
            }
            list.append(UInt8(gap))
            last = Int(slot)
        }
        guard list.count >= bitmapBytes else { return }
        var bitmap = BitSet(limit: Segment.maxSlots)
        let isSound = list.withUnsafeBytes { readGaps($0, below: Segment.maxSlots) { bitmap.insert($0) } }
        precondition(isSound, "The list has just been read and written")
        list = bitmap.bytes
    }

    /// Adds the list's slots to those of a segment that has `limit` slots.
    static func add(_ list: UnsafeRawBufferPointer, to slots: inout BitSet, limit: Int) throws(IndexDamage) {
        guard list.count != bitmapBytes else {
            slots = slots.union(BitSet(bytes: list, limit: limit))
            return
        }
        guard readGaps(list, below: limit, { slots.insert($0) }) else { throw overrun }
    }

    /// In rising order.
    static func forEachSlot(in list: UnsafeRawBufferPointer, limit: Int, _ body: (Int) -> Void) throws(IndexDamage) {
        guard list.count != bitmapBytes else { return BitSet(bytes: list, limit: limit).forEachMember(body) }
        guard readGaps(list, below: limit, body) else { throw overrun }
    }

    private static func forEachSlot(in gaps: [UInt8], _ body: (Int) -> Void) throws(IndexDamage) {
        guard gaps.withUnsafeBytes({ readGaps($0, below: Segment.maxSlots, body) }) else { throw overrun }
    }

    private static let overrun = IndexDamage("a term has a slot past the end of its segment")

    /// False if the bytes are no such list.
    @inline(__always)
    private static func readGaps(_ list: UnsafeRawBufferPointer, below limit: Int, _ body: (Int) -> Void) -> Bool {
        var slot = 0
        var shift = 0
        for byte in list {
            slot += Int(byte & 0x7F) << shift
            guard slot < limit, shift <= 14 else { return false }
            if byte >= 0x80 {
                shift += 7
            } else {
                body(slot)
                slot += 1
                shift = 0
            }
        }
        return shift == 0
    }
}
