internal import CLinux
import Glibc

/// An inotify instance. It belongs to one thread.
package final class FolderEvents {
    /// Readable when there is something for ``take()``. If inotify is unavailable, it is negative and never readable.
    package let descriptor = inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC))
    private var labels: [Int32: String] = [:]

    package init() {}
    deinit { close(descriptor) }

    /// Does nothing if the folder is absent, or is watched already.
    package func watch(_ folder: String, as label: String) {
        let watch = inotify_add_watch(
            descriptor, folder, UInt32(IN_MOVED_TO | IN_MOVED_FROM | IN_CLOSE_WRITE | IN_DELETE | IN_CREATE))
        if watch >= 0 { labels[watch] = label }
    }

    /// The files that have changed, each as `label/name`. `needsScan` is true if that list may be incomplete, as when a
    /// folder was added or events were lost.
    package func take() -> (paths: [String], needsScan: Bool) {
        var (paths, needsScan): ([String], Bool) = ([], false)
        var buffer = [UInt8](repeating: 0, count: 65536)
        while case let count = read(descriptor, &buffer, buffer.count), count > 0 {
            var start = 0
            while start < count {
                let event = buffer.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: start, as: inotify_event.self) }
                let name = buffer[(start + MemoryLayout<inotify_event>.size)...].prefix(Int(event.len))
                start = name.endIndex
                if event.mask & UInt32(IN_ISDIR | IN_Q_OVERFLOW | IN_IGNORED) != 0 {
                    needsScan = true
                } else if let label = labels[event.wd], event.mask & UInt32(IN_CREATE) == 0 {
                    paths.append(label + "/" + String(decoding: name.prefix { $0 != 0 }, as: UTF8.self))
                }
            }
        }
        return (paths, needsScan)
    }
}
