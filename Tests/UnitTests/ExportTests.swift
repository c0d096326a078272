import JSON
import Model
import Observability
import Platform
import Primitives
import SQLite
import Sites
import Store
import Testing

@testable import Commands

extension MaterializerHarness {
    /// Runs `threadmill export` on the store, and returns the path of its output.
    @discardableResult func export(_ flags: [String], until stop: StopSignal = StopSignal()) throws -> String {
        let path = folder.path + "/export"
        let options = ExportCommand.Options(Arguments(flags + ["--to", path], for: .export, environment: [:]))
        #expect(try ExportCommand(state: folder.path, options: options, log: Log { _ in }).run(until: stop) == .done)
        return path
    }

    func exportedRows(_ flags: [String]) throws -> [JSONValue] {
        try Files.read(export(flags), maxBytes: 16 << 20).split(separator: 0x0A).map {
            try JSONValue(parsing: Array($0))
        }
    }
}

/// `threadmill export`, its cursor, and the rows of the store that it reads.
struct ExportTests {
    let harness: MaterializerHarness
    let cursor: [String]

    init() throws {
        harness = try .started { $0.retain = .zero }
        cursor = ["--cursor", harness.folder.path + "/cursor"]
        try harness.follow([item(1, kids: [2]), item(2, parent: 1)])
    }

    /// Expects a refusal that gives no row, and leaves the cursor as it is.
    private func expectRefusal(_ flags: [String], because reason: String) throws {
        try Files.remove(harness.folder.path + "/export")
        let before = harness.bytes("cursor")
        let failure = try #require(throws: Failure.self) { try harness.export(flags) }
        #expect(failure.kind == .fatal && failure.cause.contains(reason), "\(failure.cause)")
        #expect(harness.bytes("export") == nil && harness.bytes("cursor") == before)
    }

    // MARK: Cursors

    @Test(arguments: [["--rows", "items"], ["--rows", "raw"], ["--where", "kelp"]], seeds.prefix(4))
    func `a table that takes each export of a cursor equals a full export`(flags: [String], seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        var table: [Int?: JSONValue] = [:]
        var roots: [ItemID] = [1]
        for id in (3...30).compactMap(ItemID.init) {
            let (chosen, text) = (
                harness.site[random.pick(harness.site.keys.sorted())]!, random.pick(["kelp", "moss"])
            )
            switch random.number(in: 0...7) {
            case 0, 1:
                try harness.follow([item(id, text: text)])
                roots.append(id)
            case 2, 3: try harness.post(item(id, text: text, parent: chosen.id))
            case 4: try harness.announce(chosen.with { $0.text = text })
            case 5: try harness.announce(chosen.with { $0.title = text })
            case 6: try harness.announce(chosen.erased)
            default: try harness.letGo(random.pick(roots))
            }
            if random.chance(0.1) { try harness.start() }
            guard random.chance(0.5) else { continue }
            let rows = try harness.exportedRows(flags + cursor)
            #expect(Set(rows.map(\.["id"].int)).count == rows.count)
            for row in rows { table[row["id"].int] = row["kind"] == .string("removal") ? nil : row }
            #expect(
                try table == Dictionary(uniqueKeysWithValues: harness.exportedRows(flags).map { ($0["id"].int, $0) }))
        }
    }

    @Test func `a cursor gives nothing for a read that changed nothing, and a removal for a deletion`() throws {
        #expect(try harness.exportedRows(cursor).count == 2)
        try harness.run(.crawl(1))
        try harness.start()
        #expect(try harness.exportedRows(cursor).isEmpty)
        try harness.announce(item(2, parent: 1).erased)
        #expect(try harness.exportedRows(cursor).map(\.jsonText).contains(#"{"schema":1,"kind":"removal","id":2}"#))
    }

    @Test func `an export that is stopped does not move the cursor`() throws {
        try harness.export(cursor)
        try harness.post(item(3, parent: 1))
        let stop = StopSignal()
        stop.raise()
        #expect(throws: Interrupted.self) { try harness.export(cursor, until: stop) }
        #expect(try harness.exportedRows(cursor).map(\.["id"].int).contains(3))
    }

    @Test func `a cursor from another store is refused`() throws {
        try harness.export(cursor)
        try harness.restore(nil)
        try harness.start()
        try expectRefusal(cursor, because: "is from another store")
    }

    @Test(arguments: [0, 5])
    func `a cursor from after a backup is refused, even once the restored store has passed it`(changes: Int) throws {
        let backup = try harness.backUp()
        let earlier = try harness.store().cursor(at: harness.store().latestChange)
        try harness.start()
        try harness.post(item(3, parent: 1))
        try harness.export(cursor)
        try harness.restore(backup)
        if changes > 0 { try harness.start() }
        for id in (0..<changes).map({ ItemID(10 + $0)! }) { try harness.follow([item(id)]) }
        try expectRefusal(cursor, because: "is ahead of the store")
        #expect(try harness.store().flaw(in: earlier) == nil)
    }

    @Test func `a cursor is refused once a removal after it is forgotten`() throws {
        try harness.export(cursor)
        try harness.letGo(1)
        try harness.skip(.days(29))
        try harness.finishPass()
        let store = try harness.store()
        #expect(try store.flaw(in: store.cursor(at: 1)) == nil)
        try harness.skip(.days(31))
        try harness.finishPass()
        try expectRefusal(cursor, because: "more than 30 days old")
        #expect(try store.flaw(in: store.cursor(at: store.latestChange)) == nil)
    }

    @Test func `a cursor's file is good for 30 days`() throws {
        let (file, store) = (CursorFile(path: cursor[1], selection: "items"), try harness.store())
        let place = try store.cursor(at: store.latestChange)
        #expect(try file.read(for: store, at: t0.wall) == nil)
        try file.write(place, at: t0.wall)
        #expect(try file.read(for: store, at: t0.wall + .days(30)) == place)
        #expect(throws: Failure.self) { try file.read(for: store, at: t0.wall + .days(30) + .seconds(1)) }
    }

    @Test(arguments: [["--rows", "raw"], ["--where", "kelp"]])
    func `a cursor from an export of other rows is refused`(flags: [String]) throws {
        try harness.export(cursor)
        try expectRefusal(cursor + flags, because: "another --rows or --where")
    }

    @Test(arguments: ["", "{\"version\":1,\"sto", "{}", "[1]"])
    func `a damaged cursor is refused, and is not taken for none`(content: String) throws {
        try Files.replace(cursor[1], with: content.bytes)
        try expectRefusal(cursor, because: "The cursor \(cursor[1])")
    }

    // MARK: Rows

    @Test(arguments: seeds.prefix(4))
    func `a raw export that is imported into an empty store exports the same rows`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        harness.put((10...40).map { Item.random(ItemID($0)!, &random).with { $0.unixTime = 5 } })
        try harness.backfill(10...40)
        let rows = try harness.exportedRows(["--rows", "raw"])
        let other = try MaterializerHarness.started()
        try other.importDump(rows.shuffled(using: &random).map { try Item(dumpRow: $0) })
        #expect(try rows.count == 33 && other.exportedRows(["--rows", "raw"]) == rows)
    }

    @Test func `a SQLite export keeps what follows a NUL in a text`() throws {
        try harness.announce(item(2, text: "before\0after", parent: 1).with { $0.otherFields = #"{"new":"a\u0000b"}"# })
        let database = try Database(path: harness.export(["--rows", "raw", "--format", "sqlite"]))
        let row = try database.first("SELECT text, other_fields FROM raw WHERE id = 2") { [$0.text(0), $0.text(1)] }
        #expect(row == ["before\0after", #"{"new":"a\u0000b"}"#])
    }

    @Test(arguments: ["x''", "x'00'", "x'006a756e6b'", "x'07' || substr(record, 2)", "substr(record, 1, 9)"])
    func `a damaged row is an error that names it, and never an empty text`(record: String) throws {
        harness.stop()
        try Database(path: Store.path(in: harness.folder.path)).run("UPDATE items SET record = \(record) WHERE id = 2")
        #expect(#expect(throws: DamagedRow.self) { try harness.thread(1) }?.id == 2)
        for rows in ["items", "raw", "threads"] { try expectRefusal(["--rows", rows], because: "the row of item 2") }
    }

    @Test func `a row with any one bit changed is an error, or reads as it was`() throws {
        let original = item(2, text: "Words that must not change without notice.", parent: 1)
        try harness.announce(original)
        harness.stop()
        let store = try Store(writing: harness.folder.path, isDemo: false)
        let record = try #require(try store.database.first("SELECT record FROM items WHERE id = 2") { $0.bytes(0) })
        var misread: [Item?] = []
        try store.transaction {
            for bit in 0..<record.count * 8 {
                var damaged = record
                damaged[bit / 8] ^= 1 << (bit % 8)
                try store.database.run("UPDATE items SET record = ? WHERE id = 2", damaged)
                do {
                    if case let item = try store.row(2)?.item, item != original { misread.append(item) }
                } catch is DamagedRow {}
            }
        }
        #expect(misread.count == 0, "Such as \(misread.prefix(1))")
    }

    @Test func `rows from before and after the dictionary read back, and its loss is an error`() throws {
        let dump = (10...2010).map { item(ItemID($0)!, text: "Comment \($0) of a made-up dump.", parent: 9) }
        try harness.importDump(dump)
        #expect(
            try harness.store().row(2010)?.item == dump.last && harness.store().row(2)?.item == item(2, parent: 1))
        harness.stop()
        try Database(path: Store.path(in: harness.folder.path)).run("DELETE FROM dictionaries")
        try expectRefusal(["--rows", "raw"], because: "its dictionary, number 1, is lost")
    }
}
