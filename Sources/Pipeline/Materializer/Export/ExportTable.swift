import SQLite

/// A new SQLite file with one table, which has a column for each field of its rows. Lists and objects stay JSON.
package final class ExportTable {
    private static let integers: Set = [
        "schema", "revision", "id", "thread_id", "story_id", "parent", "poll", "depth", "score", "previous_score",
        "comment_count", "descendants", "followed", "complete", "dead", "deleted",
    ]

    private let database: Database
    private let insert: String

    package init(path: String, rows: StoreExport.Rows) throws {
        let fields = Self.fields(of: rows).split(separator: " ").map(String.init)
        var columns = fields.map { field in
            let isInteger = Self.integers.contains(field) || (field == "time" && rows == .raw)
            return
                "\"\(field)\" \(isInteger ? "INTEGER" : "TEXT")\(field == "id" && rows != .ranks ? " PRIMARY KEY" : "")"
        }
        var values = fields.map { "json_extract(?1, '$.\($0)')" }
        if rows == .raw {
            columns.append("other_fields TEXT")
            values.append("nullif(json_remove(?1, \(fields.map { "'$.\($0)'" }.joined(separator: ", "))), '{}')")
        }
        insert = "INSERT INTO \(rows.rawValue) VALUES (\(values.joined(separator: ", ")))"
        database = try Database(path: path)
        // The file is put in its place only when it is whole, so it needs no journal.
        try database.execute(
            script: """
                PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
                CREATE TABLE \(rows.rawValue) (\(columns.joined(separator: ", ")))
                """)
    }

    package func add(json: String) throws { try database.run(insert, json) }
    package func finish() throws { try database.run("COMMIT") }

    private static func fields(of rows: StoreExport.Rows) -> String {
        switch rows {
        case .items:
            "schema kind id type state thread_id thread_title thread_url parent parent_by depth by time title url domain "
                + "score comment_count text html links permalink"
        case .raw: "id type by time text dead deleted parent poll kids url score title parts descendants"
        case .threads:
            "schema kind revision updated_at id type state title url by score time permalink text html links story_id "
                + "options followed complete missing comment_count comments"
        case .ranks: "schema kind event_id time id score previous_score comment_count ranks previous_ranks"
        }
    }
}
