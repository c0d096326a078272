internal import CSQLite
import Platform
import Primitives

package struct DatabaseError: Error, CustomStringConvertible {
    package enum Kind: Sendable {
        /// The file is not a sound database.
        case damaged
        /// The disk is full, read-only, busy or failing. A later try may succeed.
        case unavailable
        /// The statement is wrong, or does not fit the schema.
        case misuse
        /// The statement ran past its deadline.
        case timedOut
    }

    package let kind: Kind
    package let description: String
    /// The failed system call behind it, if SQLite could not open a file.
    package private(set) var systemError: SystemError?

    package init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description
    }

    init(code: Int32, connection: OpaquePointer?) {
        description = String(cString: connection.map { sqlite3_errmsg($0) } ?? sqlite3_errstr(code))
        switch code & 0xFF {
        case SQLITE_CORRUPT, SQLITE_NOTADB: kind = .damaged
        case SQLITE_ERROR, SQLITE_MISUSE, SQLITE_RANGE, SQLITE_CONSTRAINT, SQLITE_MISMATCH: kind = .misuse
        case SQLITE_INTERRUPT: kind = .timedOut
        default: kind = .unavailable
        }
        if code & 0xFF == SQLITE_CANTOPEN { systemError = SystemError(code: sqlite3_system_errno(connection)) }
    }
}

/// One connection. It belongs to one thread at a time, and keeps the statements that it has prepared.
package final class Database {
    private static let busyTimeout = Duration.seconds(5)
    private static let maxKeptStatements = 256
    /// Counting memory makes every allocation of every connection take one lock.
    private static let configured: Void = { _ = sqlite_stop_counting_memory() }()

    private let connection: OpaquePointer
    private var statements: [String: OpaquePointer] = [:]
    private var deadline = Instant.distantFuture
    /// Set if the file is read with no locks, as it was then.
    private let frozen: (path: String, stamp: Files.Stamp)?

    /// Opens the file, or makes it. `:memory:` is a database with no file.
    ///
    /// A reader needs the files of the write-ahead log. If they are absent and it may not make them, no writer is at
    /// work either. It then reads the file as it stands, until ``isStale`` says that one has come.
    package init(path: String, isReadOnly: Bool = false) throws(DatabaseError) {
        Self.configured
        let access = isReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE
        let isFrozen = isReadOnly && !Files.exists(path + "-wal") && !Files.isWritable(Files.parent(of: path))
        frozen = isFrozen ? Files.stamp(of: path).map { (path, $0) } : nil
        let (name, syntax) = isFrozen ? ("file:\(path.percentEncoded)?immutable=1", SQLITE_OPEN_URI) : (path, 0)
        var opened: OpaquePointer?
        let code = sqlite3_open_v2(name, &opened, access | syntax | SQLITE_OPEN_NOMUTEX, nil)
        guard code == SQLITE_OK, let opened else {
            defer { sqlite3_close(opened) }
            throw DatabaseError(code: code, connection: opened)
        }
        connection = opened
        sqlite3_busy_timeout(connection, Self.busyTimeout.timeoutMilliseconds)
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close(connection)
    }

    /// Runs any number of statements that take no arguments.
    package func execute(script: String) throws(DatabaseError) {
        try check(sqlite3_exec(connection, script, nil, nil, nil))
    }

    package func run(_ sql: String, _ arguments: any Bindable...) throws {
        try run(sql, arguments: arguments)
    }

    package func run(_ sql: String, arguments: [any Bindable]) throws {
        try scan(sql, arguments: arguments) { _ in true }
    }

    package func rows<Value>(_ sql: String, _ arguments: any Bindable..., read: (Row) throws -> Value) throws -> [Value]
    {
        try rows(sql, arguments: arguments, read: read)
    }

    package func first<Value>(_ sql: String, _ arguments: any Bindable..., read: (Row) throws -> Value) throws -> Value?
    {
        try rows(sql, arguments: arguments, read: read).first
    }

    package func hasRow(_ sql: String, _ arguments: any Bindable...) throws -> Bool {
        var isFound = false
        try scan(sql, arguments: arguments) { _ in
            isFound = true
            return false
        }
        return isFound
    }

    /// `read` must not run the same statement again, nor keep the row.
    package func rows<Value>(_ sql: String, arguments: [any Bindable], read: (Row) throws -> Value) throws -> [Value] {
        var values: [Value] = []
        try scan(sql, arguments: arguments) { row in
            values.append(try read(row))
            return true
        }
        return values
    }

    /// The first column of every row. For many rows it is much quicker than the generic `rows`.
    package func integers(_ sql: String, _ arguments: any Bindable...) throws -> [Int] {
        try integers(sql, arguments: arguments)
    }

    package func integers(_ sql: String, arguments: [any Bindable]) throws -> [Int] {
        try rows(sql, arguments: arguments) { $0.int(0) }
    }

    /// Reads rows until `goOn` returns false.
    package func scan(_ sql: String, _ arguments: any Bindable..., while goOn: (Row) throws -> Bool) throws {
        try scan(sql, arguments: arguments, while: goOn)
    }

    package func scan(_ sql: String, arguments: [any Bindable], while goOn: (Row) throws -> Bool) throws {
        let statement = try prepared(sql)
        defer {
            sqlite3_reset(statement)
            sqlite3_clear_bindings(statement)
        }
        for (index, argument) in zip(Int32(1)..., arguments) {
            try check(bind(argument.sqlValue, at: index, in: statement))
        }
        while true {
            switch sqlite3_step(statement) {
            case SQLITE_ROW: guard try goOn(Row(statement: statement)) else { return }
            case SQLITE_DONE: return
            case let code: throw DatabaseError(code: code, connection: connection)
            }
        }
    }

    /// Runs `body` on one snapshot of the database. A statement that is still running at the deadline throws.
    package func reading<Value>(until deadline: Instant, _ body: () throws -> Value) throws -> Value {
        try run("BEGIN")
        self.deadline = deadline
        sqlite3_progress_handler(
            connection, 500,
            { context in
                context.map { Unmanaged<Database>.fromOpaque($0).takeUnretainedValue().deadline < .now ? 1 : 0 } ?? 0
            }, Unmanaged.passUnretained(self).toOpaque())
        defer {
            sqlite3_progress_handler(connection, 0, nil, nil)
            try? run("ROLLBACK")
        }
        let outcome = Result { try body() }
        if let frozen, Files.stamp(of: frozen.path) != frozen.stamp {
            throw DatabaseError(.unavailable, "a writer has started, and changed it meanwhile")
        }
        return try outcome.get()
    }

    /// Keeps all that `body` writes, or none of it.
    package func transaction<Value>(_ body: () throws -> Value) throws -> Value {
        try run("BEGIN IMMEDIATE")
        do {
            let value = try body()
            try run("COMMIT")
            return value
        } catch {
            // After some errors SQLite has rolled back already, and this fails harmlessly.
            try? run("ROLLBACK")
            throw error
        }
    }

    /// True once its file has been deleted or replaced. What is written from then on is lost when it is closed.
    package var isUnlinked: Bool {
        var hasMoved: Int32 = 0
        return sqlite3_file_control(connection, "main", SQLITE_FCNTL_HAS_MOVED, &hasMoved) == SQLITE_OK && hasMoved != 0
    }

    /// Whether a reader must open it again to see what is written.
    package var isStale: Bool {
        isUnlinked || frozen.map { Files.exists($0.path + "-wal") || Files.stamp(of: $0.path) != $0.stamp } == true
    }

    /// Leaves the files of the write-ahead log in place when the connection closes.
    package func keepLogFiles() {
        var isOn: Int32 = 1
        sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &isOn)
    }

    /// Waits for the readers that use the write-ahead log, and empties it. If one outlasts the wait, the log stays.
    package func restartLog() { sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_TRUNCATE, nil, nil) }

    package var lastInsertedRow: Int { Int(sqlite3_last_insert_rowid(connection)) }

    private func prepared(_ sql: String) throws(DatabaseError) -> OpaquePointer {
        if let statement = statements[sql] { return statement }
        if statements.count >= Self.maxKeptStatements {
            for (sql, statement) in statements where sqlite3_stmt_busy(statement) == 0 {
                sqlite3_finalize(statement)
                statements[sql] = nil
            }
        }
        var statement: OpaquePointer?
        try check(sqlite3_prepare_v3(connection, sql, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil))
        guard let statement else { throw DatabaseError(.misuse, "The statement is empty.") }
        statements[sql] = statement
        return statement
    }

    private func bind(_ value: SQLValue, at index: Int32, in statement: OpaquePointer) -> Int32 {
        switch value {
        case .null: sqlite3_bind_null(statement, index)
        case .integer(let number): sqlite3_bind_int64(statement, index, Int64(number))
        case .text(let text):
            sqlite3_bind_text64(
                statement, index, text, UInt64(text.utf8.count), sqlite_copy_at_once(), UInt8(SQLITE_UTF8))
        case .blob(let bytes) where bytes.isEmpty: sqlite3_bind_zeroblob(statement, index, 0)
        case .blob(let bytes): sqlite3_bind_blob64(statement, index, bytes, UInt64(bytes.count), sqlite_copy_at_once())
        }
    }

    private func check(_ code: Int32) throws(DatabaseError) {
        guard code == SQLITE_OK else { throw DatabaseError(code: code, connection: connection) }
    }
}

/// The current row of a query. Columns count from 0.
package struct Row {
    fileprivate let statement: OpaquePointer

    package func isNull(_ column: Int32) -> Bool { sqlite3_column_type(statement, column) == SQLITE_NULL }
    package func int(_ column: Int32) -> Int { Int(sqlite3_column_int64(statement, column)) }
    package func bool(_ column: Int32) -> Bool { int(column) != 0 }
    package func text(_ column: Int32) -> String { String(decoding: raw(column), as: UTF8.self) }
    package func bytes(_ column: Int32) -> [UInt8] { Array(raw(column)) }
    package func optionalInt(_ column: Int32) -> Int? { isNull(column) ? nil : int(column) }
    package func optionalText(_ column: Int32) -> String? { isNull(column) ? nil : text(column) }

    /// Valid only until the next row.
    package func raw(_ column: Int32) -> UnsafeRawBufferPointer {
        let start = sqlite3_column_blob(statement, column)
        return UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, column)))
    }
}
