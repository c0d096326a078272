import Messages
import OutputFolder
import SQLite
import Support
import ThreadmillDocuments

/// The latest revision of a document.
struct Edition: Equatable {
    let revision: Int
    let updatedAt: Timestamp
    /// Of its content. Nil once the document is gone.
    let digest: Digest?
}

/// A file, and perhaps a record and events, that the world has yet to be brought in line with.
struct Posting {
    let path: String
    /// False where only the file went missing.
    let publishes: Bool
    let changes: ChangeSet?
}

extension Store {
    func edition(of key: DocumentKey) throws -> Edition? {
        try database.first("SELECT revision, updated_at, digest FROM documents WHERE path = ?", key.path) { row in
            Edition(
                revision: row.int(0), updatedAt: Timestamp(unixSeconds: row.int(1)),
                digest: row.optionalText(2).flatMap(Digest.init(hexadecimal:)))
        }
    }

    func save(_ edition: Edition, of key: DocumentKey) throws {
        try database.run(
            "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", key.path, edition.revision,
            edition.updatedAt.unixSeconds,
            edition.digest?.description)
    }

    /// Urgent postings are all delivered before the next batch is applied, so a path never has two sets of changes.
    func post(_ path: String, changes: ChangeSet? = nil) throws {
        try database.run(
            """
            INSERT INTO outbox VALUES (?, 1, 1, ?)
            ON CONFLICT DO UPDATE SET is_urgent = 1, publishes = 1, changes = coalesce(excluded.changes, changes)
            """, path, changes?.encoded)
    }

    func postMissingFile(_ path: String) throws {
        try database.run("INSERT OR IGNORE INTO outbox VALUES (?, 0, 0, NULL)", path)
    }

    func postEveryDocument() throws {
        try database.run(
            """
            INSERT INTO outbox SELECT path, 0, 1, NULL FROM documents WHERE digest IS NOT NULL
            ON CONFLICT DO UPDATE SET publishes = 1
            """)
    }

    /// Every urgent posting, and a few of the others.
    func postings(unhurried limit: Int) throws -> [Posting] {
        try [(true, -1), (false, limit)].flatMap { isUrgent, limit in
            try database.rows(
                "SELECT path, publishes, changes FROM outbox WHERE is_urgent = ? LIMIT ?", isUrgent, limit
            ) { row in
                Posting(
                    path: row.text(0), publishes: row.bool(1),
                    changes: row.isNull(2) ? nil : try ChangeSet(decoding: row.bytes(2)))
            }
        }
    }

    /// Making a missing file again can turn out to be a new revision, which must be published after all.
    func isPublishing(_ path: String) throws -> Bool {
        try database.first("SELECT publishes FROM outbox WHERE path = ?", path) { $0.bool(0) } ?? false
    }

    func hasPostings() throws -> Bool { try database.first("SELECT 1 FROM outbox LIMIT 1") { _ in true } ?? false }

    /// Not synced: if a power cut undoes this, the postings are only delivered twice.
    func clear(_ postings: [Posting]) throws {
        try database.execute(script: "PRAGMA synchronous = NORMAL")
        defer { try? database.execute(script: "PRAGMA synchronous = FULL") }
        try transaction {
            for posting in postings { try database.run("DELETE FROM outbox WHERE path = ?", posting.path) }
        }
    }

    /// The files that should exist, in order, from after `path`.
    func filePaths(after path: String, limit: Int) throws -> [String] {
        try database.rows(
            """
            SELECT path FROM documents WHERE path > ?1 AND digest IS NOT NULL
            UNION ALL SELECT path FROM pictures WHERE path > ?1 ORDER BY path LIMIT ?2
            """, path, limit
        ) { $0.text(0) }
    }
}
