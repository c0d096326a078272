import Basics
import KafkaTypes
import Messages
import Platform
import SQLite

/// The materializer's memory: raw records, revisions, offsets and the outbox, all under one transaction.
///
/// Every file and every public record can be made again from it.
package final class Store {
    package static let fileName = "store.sqlite"

    static let schema = Schema(
        applicationID: 0x544D_5354,
        migrations: [
            """
            CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
            CREATE TABLE offsets (
                topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition)) WITHOUT ROWID;

            -- What was read. `threads` repeats what lists and counts need, so that they open no large value.
            CREATE TABLE thread_items (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE threads (
                id INTEGER PRIMARY KEY, is_followed INTEGER NOT NULL, unfollowed_at INTEGER,
                is_incomplete INTEGER NOT NULL, state TEXT NOT NULL, type TEXT, title TEXT, url TEXT, author TEXT,
                score INTEGER, time INTEGER, comment_count INTEGER);
            CREATE INDEX followed_threads ON threads (is_incomplete) WHERE is_followed;
            CREATE INDEX unfollowed_threads ON threads (unfollowed_at) WHERE unfollowed_at IS NOT NULL;
            CREATE TABLE comics (id INTEGER PRIMARY KEY, title TEXT, date TEXT, image TEXT, record BLOB NOT NULL);
            CREATE TABLE snapshots (subject TEXT PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE controls (key TEXT PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE pictures (path TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, bytes BLOB NOT NULL);
            CREATE INDEX pictures_by_owner ON pictures (owner, name, path);

            -- What was made of it. A document that is gone has no digest, and keeps its revision.
            CREATE TABLE documents (
                path TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated_at INTEGER NOT NULL, digest TEXT) WITHOUT ROWID;
            CREATE TABLE outbox (
                path TEXT PRIMARY KEY, is_urgent INTEGER NOT NULL, publishes INTEGER NOT NULL, changes BLOB);
            CREATE INDEX urgent_outbox ON outbox (is_urgent);
            """,
            """
            -- A file of another size is written again. Null, so that each older file gets its final newline.
            ALTER TABLE documents ADD COLUMN size INTEGER;
            ALTER TABLE threads ADD COLUMN needs_reread INTEGER NOT NULL DEFAULT 0;
            CREATE INDEX doubted_threads ON threads (id) WHERE needs_reread;
            -- Lists, searches and feeds that are no longer configured. A list keeps the fields that it had then.
            CREATE TABLE retired (path TEXT PRIMARY KEY, since INTEGER NOT NULL, fields BLOB);
            INSERT INTO meta SELECT 'revision_ceiling', coalesce(max(revision), 0) + 1000 FROM documents;
            """,
        ])

    /// Checking every page of a larger store would hold up each start. Damage is still refused when it is met.
    private static let maxCheckedBytes = 1 << 30

    let database: Database
    /// Random, and fixed for the store's life.
    let generation: String

    /// Opens the store in this folder, or makes one.
    package convenience init(folder: String, isDemo: Bool) throws {
        let path = "\(folder)/\(Self.fileName)"
        let isSmall = Files.stamp(of: path).map { $0.sizeBytes <= Self.maxCheckedBytes } ?? true
        try self.init(
            database: Database(path: path), isDemo: isDemo, checkingEveryPage: isSmall, seed: .random(in: 0 ... .max))
    }

    package init(database: Database, isDemo: Bool, checkingEveryPage: Bool = true, seed: UInt64) throws {
        self.database = database
        // Threads are large values, so large pages mean fewer writes.
        try database.execute(script: "PRAGMA page_size = 16384")
        try Self.schema.adopt(database, checkingEveryPage: checkingEveryPage)
        // A revision is published right after its commit, so that commit must outlast a power cut.
        try database.execute(
            script: "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 512")
        let fresh = String(Digest(of: String(seed)).description.prefix(8))
        try database.run("INSERT OR IGNORE INTO meta VALUES ('generation', ?), ('is_demo', ?)", fresh, isDemo)
        generation = try database.first("SELECT value FROM meta WHERE name = 'generation'") { $0.text(0) } ?? fresh
        guard try number(.isDemo) == (isDemo ? 1 : 0) else {
            let held = isDemo ? "real output, and --demo is made up" : "made-up demo output"
            throw Failure(.usage, cause: "The store holds \(held).", remedy: "Choose another --state.")
        }
    }

    /// Puts an error of the store in words that give the way out. Any other error is returned as it is.
    package static func explain(_ error: any Error, folder: String) -> any Error {
        let path = "\(folder)/\(fileName)"
        func damaged(_ detail: some CustomStringConvertible) -> Failure {
            Failure(
                .fatal, cause: "The store \(path) is damaged: \(detail). It has been left as it is.",
                remedy:
                    "Restore it from a backup, or move \(path)* away: the files stay, and what is followed is read again."
            )
        }
        func newer(_ detail: String) -> Failure {
            Failure(
                .fatal, cause: "The store \(path) is from a newer release: \(detail). It has been left as it is.",
                remedy: "Run that release, or choose another --state.")
        }
        switch error {
        case let error as DatabaseError where error.kind == .unavailable:
            return Failure(
                .transient, cause: "Cannot write the store \(path): \(error).",
                remedy: error.systemError?.remedy ?? "Check that the folder is writable and that its disk has room.")
        case let error as DatabaseError: return damaged(error)
        case Schema.Refusal.foreign: return damaged("it is some other program's database")
        case Schema.Refusal.newer(let version):
            return newer("its version is \(version), and this one reads \(schema.version)")
        case WireError.malformed(let reason): return damaged("of one of its values, \(reason)")
        case let error as WireError: return newer(error.description)
        default: return error
        }
    }

    /// Throws once the store's file has been deleted, since all that was written from then on would be lost.
    package func checkStillThere(in folder: String) throws(Failure) {
        guard database.isUnlinked else { return }
        throw Failure(
            .fatal, cause: "The store \(folder)/\(Self.fileName) was deleted or replaced while it was in use.",
            remedy: "Start again. With no store, what is followed is read afresh.")
    }

    func transaction<Value>(_ body: () throws -> Value) throws -> Value { try database.transaction(body) }

    /// The single numbers that the store keeps.
    enum Number: String {
        case isDemo = "is_demo"
        case pairingToken = "mark"
        /// Every new document starts above this.
        case revisionFloor = "revision_floor"
        /// No revision is above this.
        case revisionCeiling = "revision_ceiling"
        /// The ceiling that the broker had when the store was found to be behind it.
        case restoredFloor = "restored_floor"
        case latestStamp = "latest_stamp"
        case retentionClockOffset = "retention_clock_offset"
        /// How many thread files were found that some other store had written.
        case strayFiles = "stray_files"
    }

    func number(_ name: Number) throws -> Int? {
        try database.first("SELECT value FROM meta WHERE name = ?", name.rawValue) { $0.int(0) }
    }

    func set(_ name: Number, to value: Int) throws {
        try database.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", name.rawValue, value)
    }

    /// The next offset to read in each partition.
    func offsets() throws -> [TopicPartition: Offset] {
        let rows = try database.rows("SELECT topic, partition, next FROM offsets") {
            (TopicPartition($0.text(0), $0.int(1)), $0.int(2))
        }
        return Dictionary(rows) { $1 }
    }

    func save(offsets: [TopicPartition: Offset]) throws {
        for (topicPartition, next) in offsets {
            try database.run(
                "INSERT OR REPLACE INTO offsets VALUES (?, ?, ?)", topicPartition.topic, topicPartition.partition, next)
        }
    }

    func forgetOffsets() throws { try database.run("DELETE FROM offsets") }
}
