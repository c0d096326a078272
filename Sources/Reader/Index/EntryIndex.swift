import Basics
import DocumentFormat
import JSON
import Platform
import SQLite
import ThreadmillDocuments
import UnicodeFolding

/// What `/api/search` looks through: threads, comics, hits and the entries of feeds, each as a whole.
///
/// FTS5 has few rows for a thread, which keeps even the commonest word cheap to count. The comment that matched is
/// found afterwards, in the passages, and only for the results that are shown.
struct EntryIndex {
    static let tables = """
        CREATE TABLE entries (
            slot INTEGER PRIMARY KEY, kind TEXT, id TEXT, time INTEGER, title TEXT, thread INTEGER, path TEXT);
        CREATE INDEX entries_by_path ON entries (path);
        -- The digests of the texts that one row of `words` was made from. Its number is that row's.
        CREATE TABLE parts (number INTEGER PRIMARY KEY, digests BLOB);
        -- Runs of comments, one a line: folded, and as `ID text`.
        CREATE TABLE passages (slot INTEGER, folded BLOB, original BLOB);
        CREATE INDEX passages_by_slot ON passages (slot);
        CREATE VIRTUAL TABLE words USING fts5(
            title, body, tokenize = "ascii tokenchars '+#'", prefix = '1 2 3', detail = column, columnsize = 0);
        """
    private static let passageBytes = 8 << 10
    /// New comments are added as a further part of their thread. At this many parts, the thread is indexed afresh as one.
    private static let maxParts = 64

    struct Match {
        let slot: Int
        let key: EntryKey
    }

    /// An entry's own text has the ID 0.
    private struct Text {
        let id: Int
        let text: String

        var digest: UInt64 { Digest(of: text).low &+ UInt64(truncatingIfNeeded: id) }
    }

    let database: Database

    // MARK: Writing

    /// Nil removes the document from the index.
    func update(_ key: DocumentKey, to document: JSONValue?) throws {
        if key.kind == .thread, let document, try extend(key, to: document) { return }
        for slot in try database.rows(
            "DELETE FROM entries WHERE path = ? RETURNING slot", key.path, read: { $0.int(0) })
        {
            let (first, last) = (slot * Self.maxParts, (slot + 1) * Self.maxParts - 1)
            try database.run("DELETE FROM words WHERE rowid BETWEEN ? AND ?", first, last)
            try database.run("DELETE FROM parts WHERE number BETWEEN ? AND ?", first, last)
            try database.run("DELETE FROM passages WHERE slot = ?", slot)
        }
        for (entryKey, entry) in key.entries(in: document ?? .null) where document != nil {
            try database.run(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)", entryKey.kind, entryKey.id, Self.time(of: entry),
                entry["title"].string, entry["thread_id"].int, key.path)
            try add(Self.texts(of: entry), title: entry["title"].string, to: database.lastInsertedRow, part: 0)
        }
    }

    /// Indexes only the comments that are new, if nothing else has changed. Returns whether that was so.
    private func extend(_ key: DocumentKey, to thread: JSONValue) throws -> Bool {
        guard
            let slot = try database.first(
                "SELECT slot FROM entries WHERE path = ? AND title IS ? AND time = ?", key.path, thread["title"].string,
                Self.time(of: thread), read: { $0.int(0) })
        else { return false }
        let parts = try database.rows(
            "SELECT digests FROM parts WHERE number BETWEEN ? AND ?", slot * Self.maxParts,
            (slot + 1) * Self.maxParts - 1
        ) { $0.bytes(0).withUnsafeBytes { Array($0.bindMemory(to: UInt64.self)) } }
        var unmatched = Set(parts.joined())
        let added = Self.texts(of: thread).filter { unmatched.remove($0.digest) == nil }
        guard unmatched.isEmpty, added.allSatisfy({ $0.id != 0 }) else { return false }
        guard !added.isEmpty else { return true }
        guard parts.count < Self.maxParts else { return false }
        try add(added, title: nil, to: slot, part: parts.count)
        return true
    }

    private func add(_ texts: [Text], title: String?, to slot: Int, part: Int) throws {
        var (vocabulary, folded, original): (Set<String>, [UInt8], [UInt8]) = ([], [], [])
        func flush() throws {
            if !folded.isEmpty { try database.run("INSERT INTO passages VALUES (?, ?, ?)", slot, folded, original) }
            (folded, original) = ([], [])
        }
        for text in texts {
            let words = Words.folded(text.text)
            vocabulary.formUnion(Words.list(words))
            folded += words + [0x0A]
            original += "\(text.id) ".bytes + text.text.utf8.map { $0 == 0x0A ? 0x20 : $0 } + [0x0A]
            if folded.count >= Self.passageBytes { try flush() }
        }
        try flush()
        let number = slot * Self.maxParts + part
        try database.run("INSERT INTO parts VALUES (?, ?)", number, texts.map(\.digest).withUnsafeBytes(Array.init))
        try database.run(
            "INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", number, String(utf8: Words.folded(title ?? "")),
            vocabulary.joined(separator: " "))
    }

    private static func time(of entry: JSONValue) -> Int {
        (entry["time"].string ?? entry["date"].string.map { $0 + "T00:00:00Z" }).flatMap(Timestamp.init)?.unixSeconds
            ?? 0
    }

    private static func texts(of entry: JSONValue) -> [Text] {
        let own = ["text", "alt", "transcript"].map { entry[$0] } + (entry["options"].elements ?? []).map(\.["text"])
        let all =
            (own + (entry["fields"].members ?? []).map(\.value)).compactMap(\.scalarText).map { Text(id: 0, text: $0) }
            + (entry["comments"].elements ?? []).map { Text(id: $0["id"].int ?? 0, text: $0["text"].string ?? "") }
        return all.filter { !$0.text.isEmpty }
    }

    // MARK: Reading

    /// Matches by title come first. Within each group the newest come first, except that search hits go last, since
    /// they only repeat what is in threads.
    func matches(for query: Query, titlesOnly: Bool) throws -> [Match] {
        guard !query.words.isEmpty else { return [] }
        // The words of a thread may be in different parts, so each is looked up alone.
        let slots = "SELECT rowid / \(Self.maxParts) FROM words WHERE words MATCH ?"
        let inTitle = "title : (\(query.terms.joined(separator: " ")))"
        let terms = titlesOnly ? [inTitle] : query.terms
        let sql = """
            SELECT slot, kind, id FROM entries WHERE slot IN (\(terms.map { _ in slots }.joined(separator: " INTERSECT ")))
            ORDER BY slot IN (\(slots)) DESC, kind = 'hit', time DESC, id
            """
        return try database.rows(sql, arguments: terms + [inTitle], read: Self.match)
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
