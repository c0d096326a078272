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
        -- The IDs of a thread's texts in the site's order, if its passages are no longer in that order.
        CREATE TABLE orders (slot INTEGER PRIMARY KEY, ids BLOB);
        -- Runs of comments, one a line: folded, and as `ID text`. The text is left out where the item index has it.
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
        var isItem = false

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
            try database.run("DELETE FROM orders WHERE slot = ?", slot)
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
        let texts = Self.texts(of: thread)
        let digests = texts.map(\.digest)
        let added = zip(texts, digests).filter { unmatched.remove($1) == nil }.map(\.0)
        guard unmatched.isEmpty, added.allSatisfy({ $0.id != 0 }), added.isEmpty || parts.count < Self.maxParts else {
            return false
        }
        if !added.isEmpty { try add(added, title: nil, to: slot, part: parts.count) }
        if digests.elementsEqual(parts.joined() + added.map(\.digest)) {
            try database.run("DELETE FROM orders WHERE slot = ?", slot)
        } else {
            try database.run(
                "INSERT INTO orders VALUES (?1, ?2) ON CONFLICT DO UPDATE SET ids = ?2 WHERE ids != ?2", slot,
                texts.map(\.id).withUnsafeBytes(Array.init))
        }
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
            original +=
                "\(text.id) ".bytes + (text.isItem ? "" : text.text).utf8.map { $0 == 0x0A ? 0x20 : $0 } + [0x0A]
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
        let isStory = entry["type"].string != "comment" && entry["story_id"] == .null
        let all =
            (own + (entry["fields"].members ?? []).map(\.value)).compactMap(\.scalarText).map { Text(id: 0, text: $0) }
            + (entry["comments"].elements ?? []).map {
                Text(id: $0["id"].int ?? 0, text: $0["text"].string ?? "", isItem: isStory)
            }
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
        let order = try database.first("SELECT ids FROM orders WHERE slot = ?", slot) { row in
            row.bytes(0).withUnsafeBytes { Array($0.bindMemory(to: Int.self)) }
        }
        var (top, best): (Int, [Passage]) = (0, [])
        try database.scan("SELECT folded, original FROM passages WHERE slot = ?", slot) { row in
            let folded = row.bytes(0)
            guard weigh(folded[...]) > max(0, order == nil ? top : top - 1) else { return true }
            for (text, original) in zip(folded.lines, row.bytes(1).lines) {
                let score = weigh(text)
                if score > top { (top, best) = (score, []) }
                if score == top, score > 0, order != nil || best.isEmpty { best.append(Self.passage(original)) }
                if score == most, order == nil { return false }
            }
            return true
        }
        let tied = Set(best.map { $0.comment ?? 0 })
        let first = order?.first(where: tied.contains)
        guard let passage = best.first(where: { $0.comment ?? 0 == first }) ?? best.first else { return nil }
        guard passage.text.isEmpty, let comment = passage.comment else { return passage }
        return (comment, try ItemIndex(database: database).item(comment)?.item.record.text ?? "")
    }

    private func firstPassage(in slot: Int) throws -> Passage? {
        try database.first("SELECT original FROM passages WHERE slot = ? LIMIT 1", slot) {
            Self.passage($0.bytes(0).prefix { $0 != 0x0A })
        }
    }

    private static func passage(_ line: ArraySlice<UInt8>) -> Passage {
        let parts = line.split(separator: 0x20, maxSplits: 1).map { String(decoding: $0, as: UTF8.self) }
        return (parts.first.flatMap { Int($0) }.flatMap { $0 == 0 ? nil : $0 }, parts.dropFirst().first ?? "")
    }

    private static func match(_ row: Row) -> Match {
        Match(slot: row.int(0), key: EntryKey(kind: row.text(1), id: row.text(2)))
    }
}

extension [UInt8] {
    fileprivate var lines: [ArraySlice<UInt8>] { split(separator: 0x0A, omittingEmptySubsequences: false) }
}
