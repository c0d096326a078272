import DocumentFormat
import JSON
import Messages
import SQLite
import ThreadmillDocuments

extension Store {
    private static let selectRanks =
        "SELECT number, time, thread, score, previous_score, comment_count, ranks, previous_ranks FROM ranks"

    func lastRank(of story: ItemID) throws -> RankRecord? {
        try database.first(
            Self.selectRanks + " WHERE thread = ? ORDER BY number DESC LIMIT 1", story.rawValue, read: rank)
    }

    /// Adds the record to the history, from which it is published. Its `eventID` is not used.
    func append(_ record: RankRecord) throws {
        let number = try (self.number(.lastRank) ?? 0) + 1
        try set(.lastRank, to: number)
        try database.run(
            "INSERT INTO ranks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", number, record.time.unixSeconds, record.id,
            record.score, record.previousScore, record.commentCount, JSONValue(numbers: record.ranks).jsonText,
            JSONValue(numbers: record.previousRanks).jsonText)
    }

    /// In the order in which they were made.
    func unpublishedRanks() throws -> [RankRecord] {
        try database.rows(
            Self.selectRanks + " WHERE number > ? ORDER BY number", number(.publishedRank) ?? 0, read: rank)
    }

    /// In order of time.
    func forEachRank(_ body: (RankRecord) throws -> Void) throws {
        try database.scan(Self.selectRanks + " ORDER BY time, number") { row in
            try body(rank(row))
            return true
        }
    }

    func forgetRanks(of story: ItemID) throws { try database.run("DELETE FROM ranks WHERE thread = ?", story.rawValue) }

    private func rank(_ row: Row) throws -> RankRecord {
        // A store that is restored from a backup uses numbers again, so the time is part of the ID.
        var record = RankRecord(
            eventID: "\(generation)-\(row.int(2))-rank-\(row.int(0))-\(row.int(1))",
            time: Timestamp(unixSeconds: row.int(1)), id: row.int(2))
        record.score = row.optionalInt(3)
        record.previousScore = row.optionalInt(4)
        record.commentCount = row.optionalInt(5)
        record.ranks = try JSONValue(parsing: row.bytes(6)).numbers
        record.previousRanks = try JSONValue(parsing: row.bytes(7)).numbers
        return record
    }
}
