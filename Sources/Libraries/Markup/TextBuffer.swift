/// Collects characters, making every line ending `\n` and dropping other control characters.
struct TextBuffer {
    private(set) var bytes: [UInt8] = []
    private var followsReturn = false

    init(expectedBytes: Int = 0) { bytes.reserveCapacity(expectedBytes) }

    /// Appends text that holds no tags.
    mutating func append(_ source: UnsafeBufferPointer<UInt8>, decodingEntities: Bool) {
        var position = 0
        while position < source.count {
            let special = source.firstIndex(from: position, inBulk: { $0.below(0x20) | $0.equal("&") })
            if special > position {
                bytes.append(position..<special, of: source)
                followsReturn = false
            }
            guard special < source.count else { return }
            if decodingEntities, source[special] == UInt8(ascii: "&"), let entity = Entity(at: special, in: source) {
                append(entity.first)
                if let second = entity.second { append(second) }
                position = entity.end
            } else {
                append(Unicode.Scalar(source[special]))
                position = special + 1
            }
        }
    }

    mutating func append(_ scalar: Unicode.Scalar) {
        defer { followsReturn = scalar == "\r" }
        switch scalar {
        case "\r": bytes.append(0x0A)
        case "\n": if !followsReturn { bytes.append(0x0A) }
        case "\t", " "..."~": bytes.append(UInt8(ascii: scalar))
        case ..<" ": break
        default: UTF8.encode(scalar) { bytes.append($0) }
        }
    }

    mutating func replace(from start: Int, with replacement: [UInt8]) {
        bytes.replaceSubrange(start..., with: replacement)
    }

    mutating func removeAll() {
        bytes.removeAll(keepingCapacity: true)
        followsReturn = false
    }
}
