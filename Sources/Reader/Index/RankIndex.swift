import JSON
import Platform
import SQLite

/// The rank records, by story. Only what has been appended to a file is read.
struct RankIndex {
    static let tables = """
        CREATE TABLE rank_files (slot INTEGER PRIMARY KEY, path TEXT UNIQUE);
        CREATE TABLE ranks (
            story INTEGER, file INTEGER, position INTEGER, point BLOB, PRIMARY KEY (story, file, position)) WITHOUT ROWID;
        """
    static let maxPoints = 200
    private static let maxBytesPerStep = 1 << 20

    let database: Database

    /// Reads on in a file. The stamp that it returns has, as its size, how far the file has been read.
    func follow(_ path: String, under root: String, from known: Files.Stamp?, to stamp: Files.Stamp?) throws -> (
        stamp: Files.Stamp?, hasMore: Bool
    ) {
        try database.run("INSERT OR IGNORE INTO rank_files (path) VALUES (?)", path)
        let file = try database.first("SELECT slot FROM rank_files WHERE path = ?", path) { $0.int(0) }
        var start = known?.sizeBytes ?? 0
        if let known, stamp?.inode != known.inode || stamp?.sizeBytes ?? 0 < start {
            try database.run("DELETE FROM ranks WHERE file = ?", file)
            start = 0
        }
        guard let stamp else { return (nil, false) }
        let bytes = (try? Files.read("\(root)/\(path)", from: start, maxBytes: Self.maxBytesPerStep)) ?? []
        let end = bytes.lastIndex(of: 0x0A).map { $0 + 1 } ?? 0
        for line in bytes[..<end].split(separator: 0x0A) {
            guard let record = try? JSONValue(parsing: Array(line)), let story = record["id"].int else { continue }
            let point = JSONValue.object(["time", "score", "comment_count", "ranks"].map { .init($0, record[$0]) })
            try database.run(
                "INSERT OR REPLACE INTO ranks VALUES (?, ?, ?, ?)", story, file, start + line.startIndex,
                point.jsonBytes)
        }
        return (
            Files.Stamp(modifiedNanoseconds: stamp.modifiedNanoseconds, sizeBytes: start + end, inode: stamp.inode),
            end > 0 && bytes.count == Self.maxBytesPerStep
        )
    }

    /// Oldest first. A long history is thinned evenly to ``maxPoints``, and keeps its first and last.
    func history(of story: Int) throws -> (total: Int, points: [JSONValue]) {
        let all = try database.rows(
            "SELECT point FROM ranks JOIN rank_files ON slot = file WHERE story = ? ORDER BY path, position", story
        ) { $0.bytes(0) }
        let count = min(all.count, Self.maxPoints)
        let kept = (0..<count).map { all[$0 * (all.count - 1) / max(1, count - 1)] }
        return (all.count, try kept.map { try JSONValue(parsing: $0) })
    }
}
