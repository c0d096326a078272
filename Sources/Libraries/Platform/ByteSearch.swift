internal import CLinux

extension ArraySlice<UInt8> {
    /// As `contains`, at the C library's speed.
    package func holds(_ needle: [UInt8]) -> Bool {
        withUnsafeBytes { memmem($0.baseAddress, $0.count, needle, needle.count) != nil }
    }
}
