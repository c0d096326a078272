internal import CLinux
import Glibc

/// A file that is written under another name, and appears whole or not at all.
package final class PartialFile {
    /// Where it is until ``finish()``.
    package let path: String
    private let destination: String
    private let descriptor: Int32

    /// A link is followed. Nil if something other than a file is there, such as a folder or a device.
    package init?(for destination: String) throws(SystemError) {
        var status = stat()
        guard stat(destination, &status) != 0 || status.st_mode & S_IFMT == S_IFREG else { return nil }
        let resolved = realpath(destination, nil)
        defer { free(resolved) }
        self.destination = resolved.map { String(cString: $0) } ?? destination
        path = "\(self.destination).partial-\(getpid())"
        descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o666)
        guard descriptor >= 0 else { throw SystemError() }
    }

    deinit {
        close(descriptor)
        unlink(path)
    }

    package func append(_ bytes: [UInt8]) throws(SystemError) {
        if let error = Files.writeAll(bytes, to: descriptor) { throw error }
        // The disk works while the rest is made, which leaves `finish` little to wait for.
        linux_begin_writeback(descriptor)
    }

    package func finish() throws(SystemError) {
        guard fdatasync(descriptor) == 0, rename(path, destination) == 0 else { throw SystemError() }
    }
}
