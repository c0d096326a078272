import Synchronization

/// The bytes of snapshots that this process has published and not yet materialized.
///
/// The embedded broker silently drops a partition's oldest records, so the fetcher waits while this is full.
package final class Backlog: Sendable {
    private let maxBytes: Int
    private let bytes = Mutex(0)

    package init(maxBytes: Int) { self.maxBytes = maxBytes }

    package var isFull: Bool { bytes.withLock { $0 > maxBytes } }

    package func add(_ count: Int) { bytes.withLock { $0 = max(0, $0 + count) } }

    /// For a materializer with nothing to read: whatever is still counted was lost on the way.
    package func clear() { bytes.withLock { $0 = 0 } }
}
