import Model
import Platform
import Primitives
import SQLite
import Wire

/// Puts the rows of a shuffled dump in order of ID. The store takes them several times as quickly so, since it must
/// otherwise rewrite a page for each row.
///
/// Rows pass straight through until the dump proves to be shuffled. The rest are set aside on disk, and given at the
/// end, one range of IDs after another. Two rows of one ID keep their order.
final class DumpSorter {
    struct Limits {
        /// The rows of so many IDs are sorted in memory.
        var idsPerRange = 1 << 14
        /// A dump is shuffled once so many of its rows have been more than a range below the row before.
        var maxLeapsBack = 10_000
        var maxBufferedBytes = 16 << 20
        var maxBlockBytes = 256 << 10
    }

    private let folder: String
    private let limits: Limits
    private let compressor = Zstandard(dictionary: [])
    private var lastID = 0
    private var leapsBack = 0
    /// By range: the encoded rows that are not on disk yet.
    private var buffers: [Int: WireWriter] = [:]
    private var bufferedBytes = 0
    private var scratch: Database?
    private var lastRead = (range: 0, block: 0)
    /// The rest of the range that is being given.
    private var sorted: ArraySlice<Item> = []
    /// How many rows are set aside.
    private(set) var count = 0

    /// - Parameters:
    ///   - folder: For its scratch file. If it may not write there, SQLite chooses a temporary folder.
    ///   - limits: The defaults suit any dump.
    init(folder: String, limits: Limits = Limits()) {
        self.folder = folder
        self.limits = limits
    }

    /// Returns the rows that are to be stored at once.
    func pass(_ items: [Item]) throws(Failure) -> [Item] {
        guard leapsBack >= limits.maxLeapsBack else {
            for id in items.lazy.map(\.id.rawValue) {
                if id < lastID - limits.idsPerRange { leapsBack += 1 }
                lastID = id
            }
            return items
        }
        try explaining { for item in items { try setAside(item) } }
        return []
    }

    /// A chunk of the rows that were set aside. Call it once the dump has been read.
    func takeSorted() throws(Failure) -> [Item] {
        if sorted.isEmpty { sorted = try explaining(readNextRange)[...] }
        var items: [Item] = []
        var bytes = 0
        while bytes < DumpReader.chunkBytes, let item = sorted.popFirst() {
            items.append(item)
            bytes += item.estimatedBytes
        }
        count -= items.count
        return items
    }

    /// A range whose rows are very large, or come many times, is read in parts.
    private func readNextRange() throws -> [Item] {
        try writeBuffers()
        var items: [Item] = []
        var bytes = 0
        let sql = "SELECT range, number, rows FROM blocks WHERE (range, number) > (?, ?) ORDER BY range, number"
        try scratch?.scan(sql, lastRead.range, lastRead.block) { row in
            guard items.isEmpty || row.int(0) == lastRead.range else { return false }
            let block = try compressor.decompress(row.raw(2))
            var wire = WireReader(block)
            while !wire.isAtEnd { items.append(try wire.read()) }
            lastRead = (row.int(0), row.int(1))
            bytes += block.count
            return bytes < limits.maxBufferedBytes
        }
        // The sort is stable, and moving places is far quicker than moving items.
        let ids = items.map(\.id.rawValue)
        return ids.indices.sorted { ids[$0] < ids[$1] }.map { items[$0] }
    }

    private func setAside(_ item: Item) throws {
        let range = item.id.rawValue / limits.idsPerRange
        item.write(to: &buffers[range, default: WireWriter()])
        count += 1
        bufferedBytes += item.estimatedBytes
        if buffers[range]?.bytes.count ?? 0 >= limits.maxBlockBytes { try writeBuffer(of: range) }
        if bufferedBytes >= limits.maxBufferedBytes { try writeBuffers() }
    }

    private func writeBuffers() throws {
        for range in buffers.keys.sorted() { try writeBuffer(of: range) }
        bufferedBytes = 0
    }

    private func writeBuffer(of range: Int) throws {
        guard let rows = buffers.removeValue(forKey: range) else { return }
        var block: [UInt8] = []
        compressor.compress(rows.bytes, into: &block)
        let database = try scratch ?? openScratch()
        scratch = database
        try database.run("INSERT INTO blocks VALUES (NULL, ?, ?)", range, block)
    }

    /// The file loses its name at once, so not even a kill leaves it behind.
    private func openScratch() throws -> Database {
        let path = Files.isWritable(folder) ? "\(folder)/import-\(Int.random(in: 0 ... .max)).tmp" : nil
        let database = try Database(path: path ?? "")
        defer { if let path { try? Files.remove(path) } }
        try database.execute(
            script: """
                PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;
                CREATE TABLE blocks (number INTEGER PRIMARY KEY, range INTEGER, rows BLOB);
                CREATE INDEX blocks_in_order ON blocks (range, number);
                BEGIN
                """)
        return database
    }

    /// Drops the rows that were set aside if it fails, since the scratch file can no longer be trusted.
    private func explaining<Value>(_ body: () throws -> Value) throws(Failure) -> Value {
        do { return try body() } catch {
            scratch = nil
            buffers = [:]
            count = 0
            throw Failure(
                .fatal, cause: "The dump's rows are shuffled, and cannot be sorted on disk: \(error).",
                remedy: "Make room for half the dump's size, or give the rows in order of ID. Then run it again.")
        }
    }
}
