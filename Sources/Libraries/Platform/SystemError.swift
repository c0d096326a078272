import Glibc

/// A failed system call.
package struct SystemError: Error, Equatable, CustomStringConvertible {
    package let code: Int32

    package init(code: Int32 = errno) { self.code = code }

    package var isAbsent: Bool { code == ENOENT || code == ENOTDIR }

    /// What to try, for the failures of a write that have one plain cause.
    package var remedy: String? {
        switch code {
        case EMFILE, ENFILE: "Raise the limit on open files (ulimit -n), or lower --concurrency."
        case ENOSPC, EDQUOT: "Make room on its disk. --retain drops old threads."
        default: nil
        }
    }

    package var description: String { String(cString: strerror(code)) }
}
