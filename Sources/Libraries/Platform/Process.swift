internal import CLinux
import Glibc

/// This process.
package enum Process {
    package static var environment: [String: String] {
        var variables: [String: String] = [:]
        var cursor = linux_environment()
        while let entry = cursor?.pointee {
            let parts = String(cString: entry).utf8.split(
                separator: 0x3D, maxSplits: 1, omittingEmptySubsequences: false)
            if parts.count == 2 { variables[String(Substring(parts[0]))] = String(Substring(parts[1])) }
            cursor = cursor?.successor()
        }
        return variables
    }

    /// How many files and sockets it may have open.
    package static var descriptorLimit: Int {
        var files = rlimit()
        guard getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &files) == 0 else { return .max }
        return Int(clamping: files.rlim_cur)
    }

    /// Sets the limits that a long-lived worker needs. Call it before any thread is started.
    package static func prepareForWork() {
        // Each request in flight is a socket, and the usual soft limit is 1,024.
        var files = rlimit()
        if getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &files) == 0 {
            files.rlim_cur = max(files.rlim_cur, min(files.rlim_max, 65536))
            setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &files)
        }
        // Grows the table of descriptors now. Once threads share it, each doubling stalls them for 10 ms or more.
        close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 1023))
    }
}
