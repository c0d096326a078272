import Glibc

/// An error for people: what went wrong and what to try. Its kind tells the caller what to do about it.
package struct Failure: Error, Equatable, Sendable, CustomStringConvertible {
    package enum Kind: Sendable {
        /// The command line or the configuration is wrong. Exit status 2.
        case usage
        /// Going on would do harm, or cannot work. Exit status 1.
        case fatal
        /// The broker or the disk may come back. A worker waits and starts over; `--once` gives up.
        case transient
    }

    package let kind: Kind
    package let cause: String
    package let remedy: String

    package init(_ kind: Kind, cause: String, remedy: String) {
        self.kind = kind
        self.cause = cause
        self.remedy = remedy
    }

    package var description: String { remedy.isEmpty ? cause : "\(cause) \(remedy)" }
}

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
