import Basics
import DocumentFormat
import Messages
import Platform

/// Notices which documents have changed: at once through inotify, and by scanning for mounts that give no events.
package final class FolderWatcher {
    /// The largest share of the time that is spent scanning. Scans are also at least a second apart.
    private static let scanShare = 0.005

    private let root: String
    private let events = FolderEvents()
    private var known: [DocumentKey: Files.Stamp]
    private var nextScan = Instant.distantPast

    /// - Parameters:
    ///   - root: The output folder. It need not exist yet.
    ///   - known: The files as the caller last saw them.
    package init(root: String, known: [DocumentKey: Files.Stamp]) { (self.root, self.known) = (root, known) }

    /// The documents that have come, changed or gone since the last call.
    package func changes() -> [DocumentKey] {
        let (paths, needsScan) = events.take()
        let suspects = needsScan || .now >= nextScan ? nil : Set(paths.compactMap(DocumentKey.init(path:)))
        let began = Instant.now
        defer { if suspects == nil { nextScan = .now + max(.seconds(1), (.now - began) / Self.scanShare) } }
        return (suspects ?? everyKey()).filter { key in
            let stamp = Files.stamp(of: "\(root)/\(key.path)")
            defer { known[key] = stamp }
            return stamp != known[key]
        }.sorted()
    }

    /// Blocks until there may be changes, or the signal is raised.
    package func wait(atMost limit: Duration, unless stop: StopSignal) {
        waitUntilReadable([events.descriptor, stop.descriptor], atMost: min(limit, nextScan - .now))
    }

    private func everyKey() -> Set<DocumentKey> {
        // Each folder is watched before it is listed, so that no change between the two steps is missed.
        for folder in [".", "hn"] + DocumentKind.all.map(\.folder) { events.watch("\(root)/\(folder)", as: folder) }
        return Set(DocumentKind.all.flatMap { $0.documents(under: root) }).union(known.keys)
    }
}

extension DocumentKind {
    /// The documents of this kind in an output folder, in no order.
    package func documents(under root: String) -> [DocumentKey] {
        Files.names(in: "\(root)/\(folder)").compactMap { DocumentKey(path: "\(folder)/\($0)") }
    }
}
