import Platform
import Primitives
import SQLite
import Store

/// The index cannot be trusted. It holds nothing of its own, so it is made again.
struct IndexDamage: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

/// One connection to the index: which items have each word and fact, and a few numbers of each. It holds no text.
final class Index {
    static let fileName = "index.sqlite"
    /// Checking every page of a larger index would hold up each start. Damage is still found when it is met.
    private static let maxCheckedBytes = 16 << 20
    private static let maxIdleLogBytes = 4 << 20
    /// A table without row IDs leaves much of a page empty for each long value, so those have a table of their own.
    private static let maxShortListBytes = 200
    private static let listsOfSegment = """
        SELECT term, iif(typeof(list) = 'integer', bytes, list), number
        FROM postings LEFT JOIN long_lists ON number = list WHERE segment = ?
        """

    /// An index of another version is never migrated, only made again, so the earlier scripts are empty.
    private static let schema = Schema(
        applicationID: 0x544D_4958,
        migrations: [
            "", "", "", "",
            """
            -- One row: how far the store's changes have been taken in.
            CREATE TABLE position (reached INTEGER, began INTEGER, generation TEXT, epoch INTEGER, seen INTEGER);
            CREATE TABLE segments (number INTEGER PRIMARY KEY, kind INTEGER, slots INTEGER, live BLOB);
            -- `list` is the bytes of a short list, or the number of a long one.
            CREATE TABLE postings (segment INTEGER, term BLOB, list, PRIMARY KEY (segment, term)) WITHOUT ROWID;
            CREATE TABLE long_lists (number INTEGER PRIMARY KEY, bytes BLOB);
            CREATE TABLE extents (
                key INTEGER PRIMARY KEY, low INTEGER, high INTEGER, has_gaps INTEGER, width INTEGER, digest INTEGER);
            CREATE TABLE columns (key INTEGER PRIMARY KEY, bytes BLOB);
            CREATE TABLE items (
                id INTEGER PRIMARY KEY, address INTEGER, content INTEGER, context INTEGER, edited_at INTEGER);
            """,
        ])

    /// What is kept of an item by its ID.
    struct Entry {
        let address: Address
        let fingerprint: IndexedItem.Fingerprint
        /// In seconds since 1970. Nil unless its content has changed since it was first indexed.
        var editedAt: Int?
    }

    /// A ``PostingList``, and where it is kept.
    struct StoredList {
        var bytes: [UInt8] = []
        /// Nil until it is long.
        fileprivate var number: Int?
    }

    private let database: Database
    private let path: String
    private let cache: ColumnCache?

    /// Opens the file, or makes it. `:memory:` is an index with no file.
    init(writing path: String) throws {
        database = try Self.notingDamage {
            let database = try Database(path: path)
            guard try [0, Self.schema.version].contains(Self.schema.version(of: database)) else {
                throw IndexDamage("it is from an earlier release")
            }
            try Self.schema.adopt(
                database, checkingEveryPage: Files.stamp(of: path)?.sizeBytes ?? 0 <= Self.maxCheckedBytes)
            try database.execute(
                script: """
                    PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -16384;
                    PRAGMA wal_autocheckpoint = 4000
                    """)
            return database
        }
        self.path = path
        cache = nil
    }

    /// Nil unless there is an index of this version.
    init?(reading path: String, cache: ColumnCache) {
        guard let database = try? Database(path: path, isReadOnly: true),
            (try? Self.schema.version(of: database)) == Self.schema.version
        else { return nil }
        // Every term is looked up in every segment, so the upper pages of all of them should stay at hand.
        try? database.execute(script: "PRAGMA cache_size = -16384")
        self.database = database
        self.path = path
        self.cache = cache
    }

    var isUnlinked: Bool { database.isUnlinked }

    func snapshot<Value>(until deadline: Instant, _ body: () throws -> Value) throws -> Value {
        try database.reading(until: deadline, body)
    }

    /// Keeps all that `body` writes, or none of it.
    func transaction<Value>(_ body: () throws -> Value) throws -> Value {
        try run("BEGIN IMMEDIATE")
        // After a commit, this fails harmlessly.
        defer { try? run("ROLLBACK") }
        let value = try body()
        try run("COMMIT")
        return value
    }

    /// Gives back the room that large batches took in the write-ahead log. It may wait for queries that are running.
    func trimLog() {
        if Files.stamp(of: path + "-wal")?.sizeBytes ?? 0 > Self.maxIdleLogBytes { database.restartLog() }
    }

    // MARK: Reading

    /// Nil until something has been indexed.
    func position() throws -> IndexPosition? {
        try rows("SELECT reached, began, generation, epoch, seen FROM position") { row in
            let seen = ChangeCursor(generation: row.text(2), epoch: row.int(3), change: row.int(4))
            return IndexPosition(reached: row.int(0), began: row.int(1), seen: seen)
        }.first
    }

    func segments() throws -> [Segment] {
        try rows("SELECT number, kind, slots, live FROM segments", read: Self.segment)
    }

    func segment(numbered number: Int) throws -> Segment {
        let found = try rows(
            "SELECT number, kind, slots, live FROM segments WHERE number = ?", number, read: Self.segment)
        guard let segment = found.first else { throw IndexDamage("segment \(number) is lost") }
        return segment
    }

    /// The newest of a kind, if it has fewer slots than this.
    func openSegment(of kind: Segment.Kind, capacity: Int) throws -> Int? {
        let sql = "SELECT number, slots FROM segments WHERE kind = ? ORDER BY number DESC LIMIT 1"
        return try rows(sql, kind.rawValue) { $0.int(1) < capacity ? $0.int(0) : nil }.first ?? nil
    }

    func entry(of id: Int) throws -> Entry? {
        try rows("SELECT address, content, context, edited_at FROM items WHERE id = ?", id) { row in
            let fingerprint = IndexedItem.Fingerprint(
                content: Int32(truncatingIfNeeded: row.int(1)), context: Int32(truncatingIfNeeded: row.int(2)))
            return Entry(address: Address(rawValue: row.int(0)), fingerprint: fingerprint, editedAt: row.optionalInt(3))
        }.first
    }

    /// The slots that have the term or, for a prefix, any term that starts with it. Some may no longer be live.
    func slots(with term: Term, isPrefix: Bool, in segment: Segment) throws -> BitSet {
        var slots = BitSet(limit: segment.slots)
        try scanPostings(of: term, isPrefix: isPrefix, in: segment) { _, list in
            try PostingList.add(list, to: &slots, limit: segment.slots)
        }
        return slots
    }

    /// Gives each term's key and its list, which are valid only during the call.
    func scanPostings(
        of term: Term, isPrefix: Bool, in segment: Segment,
        _ body: (_ key: UnsafeRawBufferPointer, _ list: UnsafeRawBufferPointer) throws -> Void
    ) throws {
        let sql = Self.listsOfSegment + " AND term BETWEEN ? AND ?"
        let first = term.key
        // No UTF-8 has the byte 0xFF.
        _ = try rows(sql, segment.number, first, isPrefix ? first + [0xFF] : first) {
            try body($0.raw(0), Self.list(in: $0))
        }
    }

    func postingList(for key: [UInt8], in segment: Segment) throws -> StoredList {
        let found = try rows(Self.listsOfSegment + " AND term = ?", segment.number, key) {
            StoredList(bytes: Array(try Self.list(in: $0)), number: $0.optionalInt(2))
        }
        return found.first ?? StoredList()
    }

    func extent(of name: Column.Name, in segment: Segment) throws -> Column.Extent {
        guard segment.kind.columns.contains(name) else { return Column.Extent(hasGaps: true) }
        let found = try rows("SELECT low, high, has_gaps FROM extents WHERE key = ?", Self.key(name, segment)) { row in
            var extent = Column.Extent(hasGaps: row.bool(2))
            for bound in [row.optionalInt(0), row.optionalInt(1)] where bound != nil { extent.include(bound) }
            return extent
        }
        guard let extent = found.first else { throw Self.lost(name, segment) }
        return extent
    }

    /// - Precondition: Segments of that kind have the column.
    func column(_ name: Column.Name, of segment: Segment) throws -> Column {
        let key = Self.key(name, segment)
        let found = try rows("SELECT width, digest FROM extents WHERE key = ?", key) { ($0.int(0), $0.int(1)) }
        guard let (width, digest) = found.first else { throw Self.lost(name, segment) }
        func load() throws -> Column {
            let bytes = try rows("SELECT bytes FROM columns WHERE key = ?", key) { $0.bytes(0) }.first ?? []
            guard let column = Column(width: width, bytes: bytes, slots: segment.slots), column.digest == digest else {
                throw Self.lost(name, segment)
            }
            return column
        }
        return try cache?.column(withDigest: digest, orElse: load) ?? load()
    }

    // MARK: Writing

    func save(_ position: IndexPosition) throws {
        try run("DELETE FROM position")
        try run(
            "INSERT INTO position VALUES (?, ?, ?, ?, ?)", position.reached, position.began, position.seen.generation,
            position.seen.epoch, position.seen.change)
    }

    func addSegment(of kind: Segment.Kind) throws -> Segment {
        try run("INSERT INTO segments VALUES (NULL, ?, 0, x'')", kind.rawValue)
        return Segment(number: database.lastInsertedRow, kind: kind)
    }

    func save(_ segment: Segment) throws {
        try run(
            "UPDATE segments SET slots = ?, live = ? WHERE number = ?", segment.slots, segment.live.bytes,
            segment.number)
    }

    func remove(_ segment: Segment) throws {
        try run("DELETE FROM segments WHERE number = ?", segment.number)
        try run("DELETE FROM long_lists WHERE number IN (SELECT list FROM postings WHERE segment = ?)", segment.number)
        try run("DELETE FROM postings WHERE segment = ?", segment.number)
        for name in segment.kind.columns {
            try run("DELETE FROM extents WHERE key = ?", Self.key(name, segment))
            try run("DELETE FROM columns WHERE key = ?", Self.key(name, segment))
        }
    }

    func save(_ list: StoredList, for key: [UInt8], in segment: Segment) throws {
        if let number = list.number {
            return try run("UPDATE long_lists SET bytes = ? WHERE number = ?", list.bytes, number)
        }
        let sql = "INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET list = excluded.list"
        guard list.bytes.count > Self.maxShortListBytes else { return try run(sql, segment.number, key, list.bytes) }
        try run("INSERT INTO long_lists VALUES (NULL, ?)", list.bytes)
        try run(sql, segment.number, key, database.lastInsertedRow)
    }

    func save(_ column: Column, _ extent: Column.Extent, as name: Column.Name, of segment: Segment) throws {
        let key = Self.key(name, segment)
        try run(
            "INSERT OR REPLACE INTO extents VALUES (?, ?, ?, ?, ?, ?)", key, extent.values?.lowerBound,
            extent.values?.upperBound, extent.hasGaps, column.width, column.digest)
        try run("INSERT INTO columns VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes", key, column.bytes)
    }

    func save(_ entry: Entry?, of id: Int) throws {
        guard let entry else { return try run("DELETE FROM items WHERE id = ?", id) }
        try run(
            "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?)", id, entry.address.rawValue,
            Int(entry.fingerprint.content), Int(entry.fingerprint.context), entry.editedAt)
    }

    // MARK: Statements

    private static func key(_ name: Column.Name, _ segment: Segment) -> Int { segment.number << 4 | name.rawValue }

    private static func lost(_ name: Column.Name, _ segment: Segment) -> IndexDamage {
        IndexDamage("the column \(name) of segment \(segment.number) is lost")
    }

    private static func list(in row: Row) throws -> UnsafeRawBufferPointer {
        guard !row.isNull(1) else { throw IndexDamage("a term's list is lost") }
        return row.raw(1)
    }

    private static func segment(_ row: Row) throws -> Segment {
        guard let kind = Segment.Kind(rawValue: row.int(1)), (0...Segment.maxSlots).contains(row.int(2)) else {
            throw IndexDamage("segment \(row.int(0)) cannot be read")
        }
        return Segment(
            number: row.int(0), kind: kind, slots: row.int(2), live: BitSet(bytes: row.raw(3), limit: row.int(2)))
    }

    private func rows<Value>(_ sql: String, _ arguments: any Bindable..., read: (Row) throws -> Value) throws -> [Value]
    {
        try Self.notingDamage { try database.rows(sql, arguments: arguments, read: read) }
    }

    private func run(_ sql: String, _ arguments: any Bindable...) throws {
        try Self.notingDamage { try database.scan(sql, arguments: arguments) { _ in true } }
    }

    /// A query reads the store too, whose damage must not be taken for the index's.
    private static func notingDamage<Value>(_ body: () throws -> Value) throws -> Value {
        do { return try body() } catch let error as DatabaseError where error.kind == .damaged || error.kind == .misuse
        {
            throw IndexDamage(error.description)
        } catch is Schema.Refusal {
            throw IndexDamage("it is from another release or program")
        }
    }
}

extension Column {
    fileprivate var digest: Int { Digest(of: bytes).fingerprint &+ width }
}
