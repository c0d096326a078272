import Basics
import DocumentFormat
import HackerNews
import JSON
import Messages
import OutputFolder
import Platform
import SQLite
import ThreadmillDocuments

/// Streams what the store holds at one moment, a row at a time, while a materializer goes on writing.
package struct StoreExport {
    package enum Rows: String, CaseIterable, Sendable {
        case items, raw, threads, ranks
    }

    private let store: Store

    /// A store of an earlier release is upgraded first, unless a materializer is using it.
    package init(folder: String, log: (LogEntry) -> Void) throws {
        guard Files.exists("\(folder)/\(Store.fileName)") else {
            throw Failure(
                .fatal, cause: "There is no store in \(folder).",
                remedy: "Name the pipeline's folder with --out or --state.")
        }
        if let store = try Store(reading: folder) {
            self.store = store
            return
        }
        guard let lock = try? OutputFolder.lock(folder, flag: "--state") else {
            throw Failure(
                .fatal, cause: "The store in \(folder) is from an earlier release, and a materializer is using it.",
                remedy: "Upgrade that materializer, or wait until it has upgraded the store.")
        }
        defer { withExtendedLifetime(lock) {} }
        let isDemo = try Database(path: "\(folder)/\(Store.fileName)", isReadOnly: true)
            .first("SELECT value FROM meta WHERE name = 'is_demo'") { $0.bool(0) }
        store = try Store(folder: folder, isDemo: isDemo == true, log: log)
    }

    /// - Parameters:
    ///   - rows: Which.
    ///   - emit: Takes each row. It writes itself as a JSON object.
    package func forEach(_ rows: Rows, emit: (any JSONWritable) throws -> Void) throws {
        switch rows {
        case .items:
            var maker = ItemRecordMaker(store: store)
            try store.scanItems(after: 0) { row in
                if let record = try maker.record(of: row) { try emit(record) }
                return true
            }
        case .raw:
            try store.scanItems(after: 0) { row in
                try emit(row.item.upstreamJSON)
                return true
            }
        case .ranks: try store.forEachRank(emit)
        case .threads:
            let isDemo = try store.number(.isDemo) == 1
            try store.database.scan("SELECT id FROM threads ORDER BY id") { row in
                if let root = ItemID(row.int(0)), let document = try document(of: root, isDemo: isDemo) {
                    try emit(document)
                }
                return true
            }
        }
    }

    private struct WrittenJSON: JSONWritable {
        let bytes: [UInt8]

        func write(to json: inout JSONWriter) { json.splice(bytes) }
    }

    private func document(of root: ItemID, isDemo: Bool) throws -> WrittenJSON? {
        guard var thread = try store.thread(root), let version = try store.version(of: .thread(root.rawValue)) else {
            return nil
        }
        thread.apply(deletions: try store.deletionsElsewhere(ofItemsIn: root))
        let envelope = Envelope(revision: version.revision, updatedAt: version.updatedAt, isDemo: isDemo)
        return ThreadWalk(thread).map {
            WrittenJSON(bytes: envelope.document(kind: StoryThread.kind, fields: RenderedThread($0, of: thread).fields))
        }
    }
}
