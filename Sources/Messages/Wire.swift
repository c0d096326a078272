import Support

/// Why bytes are not the message that was expected.
package enum WireError: Error, Equatable, CustomStringConvertible {
    case junk(String)
    /// Sound, but in a format that only a later release can read.
    case newer(version: Int)

    package var description: String {
        switch self {
        case .junk(let reason): reason
        case .newer(let version): "it is in format \(version), and this release reads up to \(Wire.version)"
        }
    }
}

/// A value in the binary format of internal records and of the store. Fields have no names, only an order.
package protocol WireValue {
    init(from wire: inout WireReader) throws(WireError)
    func write(to wire: inout WireWriter)
}

/// A value that is sent or stored by itself, in an envelope.
package protocol WireMessage: WireValue {
    static var family: Wire.Family { get }
}

/// The envelope: `TMIL`, a checksum of all that follows it, the version, and the family.
///
/// The first three never change, so that any release can tell a newer record from junk.
package enum Wire {
    package enum Family: UInt8, Sendable {
        case job = 1
        case snapshot, control, storedThread, storedChanges, spacer
    }

    /// Rises with any change to any layout. Readers must go on accepting every earlier one.
    package static let version = 1

    fileprivate static let magic = Array("TMIL".utf8)
    fileprivate static let checksum = 4..<12

    fileprivate static func checksum(of bytes: [UInt8]) -> [UInt8] {
        withUnsafeBytes(of: Digest(of: bytes[checksum.upperBound...]).low.littleEndian, Array.init)
    }

    package static func seal(_ value: some WireValue, family: Family, version: Int = version) -> [UInt8] {
        var wire = WireWriter(bytes: magic + repeatElement(0, count: checksum.count))
        wire.write(version, Int(family.rawValue), value)
        wire.bytes.replaceSubrange(checksum, with: checksum(of: wire.bytes))
        return wire.bytes
    }
}

extension WireMessage {
    package var encoded: [UInt8] { Wire.seal(self, family: Self.family) }

    package init(decoding bytes: [UInt8]?) throws(WireError) {
        guard let bytes, bytes.count > Wire.checksum.upperBound, bytes.starts(with: Wire.magic)
        else { throw .junk("it is not a Threadmill record") }
        guard bytes[Wire.checksum].elementsEqual(Wire.checksum(of: bytes)) else { throw .junk("its checksum is wrong") }
        var wire = WireReader(bytes: bytes, position: Wire.checksum.upperBound)
        let version: Int = try wire.read()
        guard version <= Wire.version else { throw .newer(version: version) }
        guard try wire.read() == Int(Self.family.rawValue) else { throw .junk("it is not a \(Self.family) record") }
        try self.init(from: &wire)
        guard wire.position == bytes.count else { throw .junk("it has bytes left over") }
    }
}

package struct WireWriter {
    fileprivate var bytes: [UInt8]

    package mutating func write<each Value: WireValue>(_ values: repeat each Value) {
        repeat (each values).write(to: &self)
    }

    /// Seven bits a byte, lowest first.
    fileprivate mutating func write(varint: UInt64) {
        var rest = varint
        while rest >= 0x80 {
            bytes.append(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        bytes.append(UInt8(truncatingIfNeeded: rest))
    }

    mutating func write(blob: some Collection<UInt8>) {
        blob.count.write(to: &self)
        bytes.append(contentsOf: blob)
    }
}

package struct WireReader {
    fileprivate let bytes: [UInt8]
    fileprivate var position: Int

    package mutating func read<Value: WireValue>() throws(WireError) -> Value { try Value(from: &self) }

    /// The error for an enum's tag that names no case.
    package func unknown(_ tag: Int) -> WireError { .junk("it holds the unknown tag \(tag)") }

    fileprivate mutating func varint() throws(WireError) -> UInt64 {
        var (value, shift): (UInt64, UInt64) = (0, 0)
        while position < bytes.count, shift < 64 {
            let byte = bytes[position]
            position += 1
            value |= UInt64(byte & 0x7F) << shift
            if byte < 0x80 { return value }
            shift += 7
        }
        throw .junk("it is cut short")
    }

    /// Every element takes a byte or more, so a false count cannot make a reader reserve much memory.
    fileprivate mutating func count() throws(WireError) -> Int {
        let count: Int = try read()
        guard count >= 0, count <= bytes.count - position else { throw .junk("it is cut short") }
        return count
    }

    mutating func blob() throws(WireError) -> ArraySlice<UInt8> {
        let count = try count()
        position += count
        return bytes[position - count..<position]
    }
}

extension Int: WireValue {
    // Zigzag order keeps small negative numbers short.
    package init(from wire: inout WireReader) throws(WireError) {
        let zigzag = try wire.varint()
        self = Int(zigzag >> 1) ^ -Int(zigzag & 1)
    }

    package func write(to wire: inout WireWriter) {
        wire.write(varint: UInt64(truncatingIfNeeded: self << 1 ^ self >> 63))
    }
}

extension Bool: WireValue {
    package init(from wire: inout WireReader) throws(WireError) { self = try wire.varint() != 0 }
    package func write(to wire: inout WireWriter) { wire.write(varint: self ? 1 : 0) }
}

extension String: WireValue {
    package init(from wire: inout WireReader) throws(WireError) { self.init(decoding: try wire.blob(), as: UTF8.self) }
    package func write(to wire: inout WireWriter) { withBytes { wire.write(blob: $0) } }
}

extension Optional: WireValue where Wrapped: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        self = try Bool(from: &wire) ? .some(try Wrapped(from: &wire)) : nil
    }

    package func write(to wire: inout WireWriter) {
        (self != nil).write(to: &wire)
        self?.write(to: &wire)
    }
}

extension Array: WireValue where Element: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        self.init()
        for _ in 0..<(try wire.count()) { append(try Element(from: &wire)) }
    }

    package func write(to wire: inout WireWriter) {
        count.write(to: &wire)
        for element in self { element.write(to: &wire) }
    }
}

extension Dictionary: WireValue where Key: WireValue & Comparable, Value: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        self.init()
        for _ in 0..<(try wire.count()) {
            let key = try Key(from: &wire)
            self[key] = try Value(from: &wire)
        }
    }

    package func write(to wire: inout WireWriter) {
        count.write(to: &wire)
        for (key, value) in sorted(by: { $0.key < $1.key }) { wire.write(key, value) }
    }
}

extension Moment: WireValue {
    /// The range leaves room to add to any moment that was read.
    package init(from wire: inout WireReader) throws(WireError) {
        self.init(microseconds: try wire.read())
        guard (Moment.distantPast...Moment.distantFuture).contains(self) else { throw .junk("a time is out of range") }
    }

    package func write(to wire: inout WireWriter) { microseconds.write(to: &wire) }
}

extension Digest: WireValue {
    package init(from wire: inout WireReader) throws(WireError) {
        self.init(high: try wire.varint(), low: try wire.varint())
    }

    package func write(to wire: inout WireWriter) {
        wire.write(varint: high)
        wire.write(varint: low)
    }
}
