internal import CLinux

extension UnsafeBufferPointer<UInt8> {
    /// The first index from `start` whose byte matches, or `count`. Every scanner's inner loop.
    @inlinable @inline(__always) package func firstIndex(from start: Int, where matches: (UInt8) -> Bool) -> Int {
        var index = start
        while index < count, !matches(self[index]) { index &+= 1 }
        return index
    }
}

extension String {
    /// Lends the string's UTF-8, without a copy.
    @inlinable package func withBytes<Value>(_ body: (UnsafeBufferPointer<UInt8>) -> Value) -> Value {
        var text = self
        return text.withUTF8(body)
    }
}

extension [UInt8] {
    @inlinable package mutating func append(literal: StaticString) {
        append(contentsOf: UnsafeBufferPointer(start: literal.utf8Start, count: literal.utf8CodeUnitCount))
    }

    @inlinable package mutating func append(_ range: Range<Int>, of bytes: UnsafeBufferPointer<UInt8>) {
        append(contentsOf: UnsafeBufferPointer(rebasing: bytes[range]))
    }
}

extension ArraySlice<UInt8> {
    /// As `contains`, at the C library's speed.
    package func holds(_ needle: [UInt8]) -> Bool {
        withUnsafeBytes { memmem($0.baseAddress, $0.count, needle, needle.count) != nil }
    }
}
