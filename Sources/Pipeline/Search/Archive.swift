import Platform
import Primitives
import SQLite
import Store
import Synchronization

/// A store and its index, for reading from any thread. Neither need exist yet, and either may be replaced meanwhile.
package final class Archive: Sendable {
    /// Safe to send: it is either among the idle ones, or with the one thread that borrowed it.
    private struct Connection: @unchecked Sendable {
        var store: Store?
        var index: Index?
    }

    package let storeFolder: String
    let indexPath: String
    /// An empty folder, whose lock is held while the index is written or deleted.
    let lockPath: String
    private let columns = ColumnCache()
    /// There are never more connections than threads that read at once.
    private let state = Mutex<(idle: [Connection], damage: IndexDamage?)>(([], nil))

    /// - Parameters:
    ///   - storeFolder: Nothing is written there.
    ///   - indexFolder: Where an ``Indexer`` keeps the index.
    package init(storeFolder: String, indexFolder: String) {
        self.storeFolder = storeFolder
        indexPath = "\(indexFolder)/\(Index.fileName)"
        lockPath = "\(indexFolder)/index.lock"
    }

    /// Runs `body` on the store as it is at one moment. With no store, it gets an empty one.
    package func readStore<Value>(_ body: (Store) throws -> Value) throws -> Value {
        try withConnection { connection in
            let store = try store(of: &connection)
            return try store.snapshot { try body(store) }
        }
    }

    /// Runs `body` on the index and the store, each as it is at one moment. An index that is absent, damaged or of
    /// another store counts as empty until the ``Indexer`` has made it again, so `body` may be run twice.
    /// - Throws: A `DatabaseError` of the kind `timedOut`, past the limit.
    package func read<Value>(within limit: Duration = .hours(1), _ body: (ArchiveView) throws -> Value) throws -> Value
    {
        let deadline = Instant.now + limit
        return try withConnection { connection in
            let store = try store(of: &connection)
            if connection.index == nil { connection.index = Index(reading: indexPath, cache: columns) }
            if let index = connection.index, damage == nil {
                do {
                    // The index's snapshot begins first, so that it is never ahead of the store's.
                    return try index.snapshot(until: deadline) {
                        let position = try index.position()
                        return try store.snapshot(until: deadline) {
                            try body(ArchiveView(store: store, index: index, at: position, deadline: deadline))
                        }
                    }
                } catch let found as IndexDamage {
                    state.withLock { $0.damage = found }
                }
            }
            return try store.snapshot(until: deadline) {
                try body(ArchiveView(store: store, index: Index(writing: ":memory:"), at: nil, deadline: deadline))
            }
        }
    }

    /// What a query has found wrong with the index.
    var damage: IndexDamage? { state.withLock { $0.damage } }

    func clearDamage() { state.withLock { $0.damage = nil } }

    private func withConnection<Value>(_ body: (inout Connection) throws -> Value) rethrows -> Value {
        var connection = state.withLock { $0.idle.popLast() } ?? Connection()
        // Every connection to a file that has been deleted is closed, so that its space is freed.
        if connection.store?.database.isStale == true || connection.index?.isUnlinked == true {
            connection = Connection()
            state.withLock { $0.idle = [] }
        }
        defer { state.withLock { [connection] in $0.idle.append(connection) } }
        return try body(&connection)
    }

    private func store(of connection: inout Connection) throws -> Store {
        if let store = connection.store { return store }
        guard try Store.condition(in: storeFolder) != .absent else {
            return try Store(writing: Database(path: ":memory:"), isDemo: false, seed: 0)
        }
        let store = try Store(reading: storeFolder)
        connection.store = store
        return store
    }
}
