import Basics
import DocumentFormat
import JSON
import Platform
import SQLite
import ThreadmillDocuments
import UnicodeFolding

/// One connection to the search index. The index can be deleted at any time, and is then made again from the files.
///
/// FTS5 has one row for a whole thread, which keeps even the commonest word cheap to count. The comment that matched
/// is found afterwards, in the passages, and only for the results that are shown.
final class Index {
    static let fileName = "index.sqlite"
    private static let passageBytes = 8 << 10

    private static let schema = Schema(
        applicationID: 0x544D_4958,
        migrations: [
            """
            CREATE TABLE files (path TEXT PRIMARY KEY, modified INTEGER, size INTEGER, inode INTEGER) WITHOUT ROWID;
            CREATE TABLE entries (
                slot INTEGER PRIMARY KEY, kind TEXT, id TEXT, time INTEGER, title TEXT, thread INTEGER, path TEXT);
            CREATE INDEX entries_by_path ON entries (path);
            -- Runs of comments, one a line: folded, and as `ID text`.
            CREATE TABLE passages (slot INTEGER, folded BLOB, original BLOB);
            CREATE INDEX passages_by_slot ON passages (slot);
            CREATE VIRTUAL TABLE words USING fts5(
                title, body, tokenize = "ascii tokenchars '+#'", prefix = '1 2 3', detail = column, columnsize = 0);
            """,
            // Version 2 folds case and accents differently, so every file must be indexed again.
            "DELETE FROM files; DELETE FROM entries; DELETE FROM passages; DELETE FROM words;",
        ])

    struct Match {
        let slot: Int
        let key: EntryKey
    }

    private let database: Database

    init(path: String, checkingEveryPage: Bool) throws {
        database = try Database(path: path)
        try database.execute(script: "PRAGMA page_size = 16384")
        try Self.schema.adopt(database, checkingEveryPage: checkingEveryPage)
        try database.execute(
            script: "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -16384")
    }

    var isUnlinked: Bool { database.isUnlinked }

    // MARK: Writing

    func stamps() throws -> [DocumentKey: Files.Stamp] {
        let rows = try database.rows("SELECT * FROM files") { row in
            DocumentKey(path: row.text(0)).map {
                ($0, Files.Stamp(modifiedNanoseconds: row.int(1), sizeBytes: row.int(2), inode: row.int(3)))
            }
        }
        return Dictionary(rows.compactMap { $0 }) { $1 }
    }

    func transaction(_ body: () throws -> Void) throws { try database.transaction(body) }

    /// Replaces everything that was indexed from this document. Nil removes it from the index.
    func replace(_ key: DocumentKey, with document: DocumentLibrary.Loaded?) throws {
        for slot in try database.rows(
            "DELETE FROM entries WHERE path = ? RETURNING slot", key.path, read: { $0.int(0) })
        {
            try database.run("DELETE FROM words WHERE rowid = ?", slot)
            try database.run("DELETE FROM passages WHERE slot = ?", slot)
        }
        guard let document else { return try database.run("DELETE FROM files WHERE path = ?", key.path) }
        let stamp = document.stamp
        try database.run(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", key.path, stamp.modifiedNanoseconds, stamp.sizeBytes,
            stamp.inode)
        for (entryKey, entry) in key.entries(in: document.json) { try add(entry, as: entryKey, from: key) }
    }

    private func add(_ entry: JSONValue, as key: EntryKey, from document: DocumentKey) throws {
        let time = (entry["time"].string ?? entry["date"].string.map { $0 + "T00:00:00Z" }).flatMap(Timestamp.init)
        try database.run(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)", key.kind, key.id, time?.unixSeconds ?? 0,
            entry["title"].string,
            entry["thread_id"].int, document.path)
        let slot = database.lastInsertedRow

        let own = ["text", "alt", "transcript"].map { entry[$0] } + (entry["options"].elements ?? []).map(\.["text"])
        let texts =
            (own + (entry["fields"].members ?? []).map(\.value)).compactMap(\.scalarText).map { (id: 0, text: $0) }
            + (entry["comments"].elements ?? []).map { (id: $0["id"].int ?? 0, text: $0["text"].string ?? "") }
        var (vocabulary, folded, original): (Set<String>, [UInt8], [UInt8]) = ([], [], [])
        func flush() throws {
            if !folded.isEmpty { try database.run("INSERT INTO passages VALUES (?, ?, ?)", slot, folded, original) }
            (folded, original) = ([], [])
        }
        for (id, text) in texts where !text.isEmpty {
            let words = Words.folded(text)
            vocabulary.formUnion(Words.list(words))
            folded += words + [0x0A]
            original += "\(id) ".bytes + text.utf8.map { $0 == 0x0A ? 0x20 : $0 } + [0x0A]
            if folded.count >= Self.passageBytes { try flush() }
        }
        try flush()
        let title = String(utf8: Words.folded(entry["title"].string ?? ""))
        try database.run(
            "INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", slot, title, vocabulary.joined(separator: " "))
    }

    // MARK: Reading

    /// Runs `body` in one read transaction, so that a search and its snippets see the same index.
    func consistently<Value>(_ body: () throws -> Value) throws -> Value {
        try database.run("BEGIN")
        defer { try? database.run("ROLLBACK") }
        return try body()
    }

    /// Matches by title come first. Within each group the newest come first, except that search hits go last, since
    /// they only repeat what is in threads.
    func matches(for query: Query, titlesOnly: Bool) throws -> [Match] {
        guard !query.words.isEmpty else { return [] }
        let sql = """
            SELECT slot, kind, id FROM words JOIN entries ON slot = words.rowid WHERE words MATCH ?1
            ORDER BY slot IN (SELECT rowid FROM words WHERE words MATCH ?2) DESC, kind = 'hit', time DESC, id
            """
        return try database.rows(
            sql, query.expression(titlesOnly: titlesOnly), query.expression(titlesOnly: true), read: Self.match)
    }

    func comic(numbered number: Int) throws -> Match? {
        try database.first(
            "SELECT slot, kind, id FROM entries WHERE path = ?", DocumentKey.comic(number).path, read: Self.match)
    }

    func describe(_ match: Match, for query: Query) throws -> JSONValue {
        let row = try database.first("SELECT title, thread FROM entries WHERE slot = ?", match.slot) {
            ($0.optionalText(0), $0.optionalInt(1))
        }
        let title = Words.folded(row?.0 ?? "")[...]
        let isInTitle = query.matches(in: title) == query.words.count
        let found = isInTitle ? nil : try bestPassage(in: match.slot, by: query.weights(besideTitle: title))
        // If the match is not in the text, the snippet is the start of the entry's own text.
        let shown = try found ?? firstPassage(in: match.slot).flatMap { $0.comment == nil ? $0 : nil }
        var result = JSONValue.fields([
            "kind": .string(match.key.kind), "id": match.key.jsonID, "title": JSONValue(row?.0),
            "snippet": .string(query.snippet(of: shown?.text ?? row?.0 ?? "")),
        ])
        if let comment = found?.comment { result = result.setting("comment_id", to: JSONValue(comment)) }
        if let thread = row?.1 { result = result.setting("thread_id", to: JSONValue(thread)) }
        return result
    }

    private typealias Passage = (comment: Int?, text: String)

    /// The text or comment whose matching words have the greatest total weight. The first wins a tie.
    private func bestPassage(in slot: Int, by weights: [(needle: [UInt8], weight: Int)]) throws -> Passage? {
        func weigh(_ text: ArraySlice<UInt8>) -> Int {
            weights.reduce(0) { $0 + (text.holds($1.needle) ? $1.weight : 0) }
        }
        let most = weights.reduce(0) { $0 + $1.weight }
        var best: (score: Int, row: Int, line: Int)?
        try database.scan("SELECT rowid, folded FROM passages WHERE slot = ?", slot) { row in
            let folded = row.bytes(1)
            guard weigh(folded[...]) > best?.score ?? 0 else { return true }
            for (line, text) in folded.lines.enumerated() {
                let score = weigh(text)
                if score > best?.score ?? 0 { best = (score, row.int(0), line) }
                if score == most { return false }
            }
            return true
        }
        guard let best else { return nil }
        return try database.first("SELECT original FROM passages WHERE rowid = ?", best.row) {
            Self.passage($0.bytes(0), line: best.line)
        }
    }

    private func firstPassage(in slot: Int) throws -> Passage? {
        try database.first("SELECT original FROM passages WHERE slot = ? LIMIT 1", slot) {
            Self.passage($0.bytes(0), line: 0)
        }
    }

    private static func passage(_ original: [UInt8], line: Int) -> Passage {
        let parts =
            original.lines.dropFirst(line).first?.split(separator: 0x20, maxSplits: 1).map {
                String(decoding: $0, as: UTF8.self)
            } ?? []
        return (parts.first.flatMap { Int($0) }.flatMap { $0 == 0 ? nil : $0 }, parts.dropFirst().first ?? "")
    }

    private static func match(_ row: Row) -> Match {
        Match(slot: row.int(0), key: EntryKey(kind: row.text(1), id: row.text(2)))
    }
}

extension [UInt8] {
    fileprivate var lines: [ArraySlice<UInt8>] { split(separator: 0x0A, omittingEmptySubsequences: false) }
}
