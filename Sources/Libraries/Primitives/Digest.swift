internal import CXXHash

/// A 128-bit fingerprint that is the same in every process and release. It is no defence against forgery.
package struct Digest: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let high: UInt64
    package let low: UInt64

    package init(high: UInt64, low: UInt64) {
        self.high = high
        self.low = low
    }

    package init(of bytes: [UInt8]) { self.init(of: bytes[...]) }

    package init(of bytes: ArraySlice<UInt8>) { self = bytes.withUnsafeBytes(Digest.init(of:)) }

    package init(of text: String) { self = text.withBytes { Digest(of: UnsafeRawBufferPointer($0)) } }

    package init(of bytes: UnsafeRawBufferPointer) {
        let hash = XXH3_128bits(bytes.baseAddress, bytes.count)
        self.init(high: hash.high64, low: hash.low64)
    }

    /// Reads what ``description`` writes.
    package init?(hexadecimal text: String) {
        guard text.utf8.count == 32, let high = UInt64(text.prefix(16), radix: 16),
            let low = UInt64(text.suffix(16), radix: 16)
        else { return nil }
        self.init(high: high, low: low)
    }

    /// 32 hexadecimal digits.
    package var description: String {
        [high, low].map { String($0, radix: 16).padded(toWidth: 16, with: "0") }.joined()
    }

    package static func < (left: Digest, right: Digest) -> Bool { (left.high, left.low) < (right.high, right.low) }
}
