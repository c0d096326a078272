internal import CZlib

package enum Zlib {
    /// The bytes as a zlib stream (RFC 1950).
    package static func compress(_ bytes: [UInt8]) -> [UInt8] {
        var size = compressBound(uLong(bytes.count))
        var stream = [UInt8](repeating: 0, count: Int(size))
        let status = compress2(&stream, &size, bytes, uLong(bytes.count), Z_DEFAULT_COMPRESSION)
        precondition(status == Z_OK, "The buffer is large enough, so only memory can run out")
        return Array(stream.prefix(Int(size)))
    }

    package static func checksum(of bytes: [UInt8]) -> Int { Int(crc32(0, bytes, uInt(bytes.count))) }
}
