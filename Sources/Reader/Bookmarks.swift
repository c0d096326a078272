import Basics
import JSON
import Platform
import SQLite
import Synchronization

/// What the user has kept and hidden. Unlike the index it cannot be made again, so it is a database of its own.
final class Bookmarks: Sendable {
    static let fileName = "marks.sqlite"
    /// Of each sort.
    static let maxCount = 100_000

    static let schema = Schema(
        applicationID: 0x544D_4D4B,
        migrations: [
            """
            CREATE TABLE favourites (
                kind TEXT NOT NULL, id TEXT NOT NULL, title TEXT, brief BLOB NOT NULL, picture_path TEXT,
                entry BLOB NOT NULL, picture BLOB, UNIQUE (kind, id));
            CREATE INDEX favourite_pictures ON favourites (picture_path);
            CREATE TABLE hidden (kind TEXT NOT NULL, id TEXT NOT NULL, title TEXT, UNIQUE (kind, id));
            """
        ])

    enum Sort: String {
        case favourites, hidden
    }

    private let database: Mutex<Database>

    init(folder: String) throws {
        let path = "\(folder)/\(Self.fileName)"
        do {
            try Files.makeFolder(folder)
            let database = try Database(path: path)
            try Self.schema.adopt(database, checkingEveryPage: true)
            try database.execute(script: "PRAGMA synchronous = FULL")
            self.database = Mutex(database)
        } catch  where error is SystemError || (error as? DatabaseError)?.kind == .unavailable {
            throw Failure(
                .fatal, cause: "Cannot write \(path): \(error).", remedy: "Choose a writable folder with --state.")
        } catch {
            throw Failure(
                .fatal,
                cause:
                    "\(path), which holds the favourites, is damaged or from a newer release (\(error)). It has been left as it is.",
                remedy: "Restore it from a backup, run that release, or move it away to start with none.")
        }
    }

    /// Throws once the file has been deleted, since every mark made from then on would be lost.
    func checkStillThere() throws(Failure) {
        guard database.withLock({ $0.isUnlinked }) else { return }
        throw Failure(
            .fatal, cause: "\(Self.fileName), which holds the favourites, was deleted or replaced while it was in use.",
            remedy: "Start again.")
    }

    func keys(_ sort: Sort) throws -> Set<EntryKey> {
        try database.withLock {
            Set(try $0.rows("SELECT kind, id FROM \(sort)") { EntryKey(kind: $0.text(0), id: $0.text(1)) })
        }
    }

    /// Keeping an entry again brings its copy up to date, and keeps the old picture if the new one is gone.
    func keep(_ key: EntryKey, entry: JSONValue, picture: [UInt8]?) throws {
        let brief = entry.members.map { JSONValue.object($0.filter { $0.key != "comments" }) } ?? entry
        try database.withLock {
            try $0.run(
                """
                INSERT INTO favourites VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET title = excluded.title,
                brief = excluded.brief, entry = excluded.entry, picture_path = coalesce(excluded.picture_path, picture_path),
                picture = coalesce(excluded.picture, picture)
                """, key.kind, key.id, entry["title"].string, brief.jsonBytes,
                picture == nil ? nil : entry["image"].string,
                entry.jsonBytes, picture)
        }
    }

    func hide(_ key: EntryKey, title: String?) throws {
        try database.withLock { try $0.run("INSERT OR IGNORE INTO hidden VALUES (?, ?, ?)", key.kind, key.id, title) }
    }

    func remove(_ key: EntryKey, from sort: Sort) throws {
        try database.withLock { try $0.run("DELETE FROM \(sort) WHERE kind = ? AND id = ?", key.kind, key.id) }
    }

    /// The latest first.
    /// - Parameters:
    ///   - sort: Which marks.
    ///   - window: Which of them.
    ///   - isBrief: Whether to leave out the comments of a thread's copy.
    func page(of sort: Sort, window: Window, isBrief: Bool) throws -> [(
        key: EntryKey, title: String?, entry: JSONValue?
    )] {
        let copy = sort == .hidden ? "NULL" : isBrief ? "brief" : "entry"
        let sql = "SELECT kind, id, title, \(copy) FROM \(sort) ORDER BY rowid DESC LIMIT ? OFFSET ?"
        return try database.withLock {
            try $0.rows(sql, window.limit, window.offset) {
                (EntryKey(kind: $0.text(0), id: $0.text(1)), $0.optionalText(2), try? JSONValue(parsing: $0.bytes(3)))
            }
        }
    }

    func copy(of key: EntryKey) throws -> [UInt8]? {
        try database.withLock {
            try $0.first("SELECT entry FROM favourites WHERE kind = ? AND id = ?", key.kind, key.id) { $0.bytes(0) }
        }
    }

    func picture(at path: String) throws -> [UInt8]? {
        try database.withLock {
            try $0.first("SELECT picture FROM favourites WHERE picture_path = ?", path) { $0.bytes(0) }
        }
    }
}
