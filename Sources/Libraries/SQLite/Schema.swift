/// The format of a database file: whose it is, and the scripts that lead to its current version.
package struct Schema: Sendable {
    package enum Refusal: Error, Equatable {
        /// Some other program's database.
        case foreign
        case newer(version: Int)
    }

    private let applicationID: Int
    private let migrations: [String]

    /// - Parameters:
    ///   - applicationID: Marks the file as ours.
    ///   - migrations: The script at index n takes version n to n + 1. A released one is never edited.
    package init(applicationID: Int, migrations: [String]) {
        self.applicationID = applicationID
        self.migrations = migrations
    }

    package var version: Int { migrations.count }

    /// The version that a database is at: 0 if it is empty. One that is foreign or newer is refused.
    package func version(of database: Database) throws -> Int {
        func number(_ sql: String) throws -> Int { try database.first(sql) { $0.int(0) } ?? 0 }
        let found = try number("PRAGMA user_version")
        guard try found != 0 || number("SELECT count(*) FROM sqlite_schema") != 0 else { return 0 }
        guard try number("PRAGMA application_id") == applicationID, found > 0 else { throw Refusal.foreign }
        guard found <= version else { throw Refusal.newer(version: found) }
        return found
    }

    /// Brings the database up to date. One that is damaged, foreign or newer is refused before anything is written.
    package func adopt(_ database: Database, checkingEveryPage: Bool) throws {
        let found = try version(of: database)
        if found > 0, checkingEveryPage,
            let verdict = try database.first("PRAGMA quick_check(1)", read: { $0.text(0) }),
            verdict != "ok"
        {
            throw DatabaseError(.damaged, verdict)
        }
        try database.execute(script: "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216")
        guard found < version else { return }
        try database.transaction {
            for script in migrations[found...] { try database.execute(script: script) }
            try database.execute(script: "PRAGMA application_id = \(applicationID); PRAGMA user_version = \(version)")
        }
    }
}
