import JSON
import Materializer
import Model
import Platform
import Primitives
import SQLite
import Store
import Testing
import Wire

/// Files, topics and revisions, through restarts and the loss of any of them.
struct MaterializerTests {
    let harness: MaterializerHarness
    let thread = [item(1, kids: [2]), item(2, parent: 1)]
    let path = "hn/threads/1.json"

    init() throws { harness = try .started() }

    private func restart(retaining period: Duration) throws {
        harness.settings.retain = period
        try harness.start()
    }

    @Test func `a thread that has not changed is not rewritten or republished`() throws {
        try harness.follow(thread)
        try harness.run(.crawl(1))
        #expect(harness.values(on: .threads) == [harness.document(path)])
        #expect(harness.values(on: .changes).count == 2)
    }

    @Test func `an empty broker is filled again, with no events`() throws {
        try harness.follow(thread)
        try harness.start()
        #expect(harness.values(on: .threads).count == 1)
        try harness.start(brokerIsEmpty: true)
        #expect(harness.values(on: .threads) == [harness.document(path)])
        #expect(try harness.itemRecords().keys.sorted() == [1, 2])
        #expect(harness.values(on: .changes).isEmpty && harness.nextOffset == nil)
    }

    @Test(arguments: [nil, "", "{\"revision\":0}"])
    func `a file that is deleted, emptied or replaced is written again, and not republished`(content: String?) throws {
        try harness.follow(thread)
        let before = try #require(harness.bytes(path))
        try Files.remove("\(harness.folder.path)/\(path)")
        if let content { try Files.replace("\(harness.folder.path)/\(path)", with: content.bytes) }
        try harness.start()
        #expect(harness.bytes(path) == before && harness.values(on: .threads).count == 1)
    }

    @Test func `a revision rises past a tombstone, past its forgetting, and past the loss of the store`() throws {
        try restart(retaining: .seconds(5))
        try harness.follow(thread)
        try harness.letGo(1)
        try harness.skip(.seconds(6))
        #expect(harness.bytes(path) == nil && harness.revisions() == [1, 2, nil])
        #expect(try harness.events().last?.kind == .expired)

        try harness.skip(.days(40))
        try harness.finishPass()
        #expect(try harness.store().version(of: .thread(1)) == nil)
        try harness.follow(thread)
        #expect(harness.json(path)["revision"].int == 4)

        try harness.restore(nil)
        try harness.start(brokerIsEmpty: true)
        try harness.follow(thread)
        #expect(harness.json(path)["revision"].int == 5)
    }

    @Test(arguments: [false, true])
    func `a store that is restored from a backup takes back no revision and no comment`(isBrokerWiped: Bool) throws {
        try harness.follow(thread)
        let backup = try harness.backUp()
        try harness.start()
        try harness.post(item(3, parent: 1))
        try harness.post(item(4, parent: 1))
        try harness.restore(backup)
        try harness.start(brokerIsEmpty: isBrokerWiped)
        #expect(harness.json(path)["revision"].int == 3 && harness.json(path)["comment_count"].int == 3)
        try harness.wait(seconds: 2)
        #expect(harness.revisions() == (isBrokerWiped ? [4] : [1, 2, 3, 4]))
        #expect(try harness.comments(of: 1) == [4, 3, 2])
    }

    @Test func `a new store goes on above the revisions that another published, even without the files`() throws {
        try harness.follow(thread)
        try harness.restore(nil)
        try Files.remove("\(harness.folder.path)/\(path)")
        try harness.start()
        try harness.follow(thread)
        #expect(harness.revisions() == [1, 1001])
    }

    @Test func `a followed file that the store does not know gets a last read`() throws {
        try harness.follow(thread)
        try harness.restore(nil)
        harness.put([item(2, text: "edited", parent: 1)])
        try harness.start(brokerIsEmpty: true)
        try harness.wait(seconds: 1)
        let file = harness.json(path)
        #expect(file["followed"] == .bool(false) && file["comments"].elements?.map(\.["text"].string) == ["edited"])
    }

    @Test func `a run without the broker, between two with it, loses no tombstone and no event`() throws {
        try harness.follow(thread)
        let before = harness.published
        harness.settings.broker = .embedded
        try harness.start(brokerIsEmpty: true)
        try harness.announce(item(2, parent: 1).erased)
        try harness.post(item(3, parent: 1))

        harness.settings.broker = .durable
        try harness.start(on: before)
        #expect(try harness.itemRecords().keys.sorted() == [1, 3])
        #expect(
            try harness.events().dropFirst(2).map { "\($0.kind.rawValue) \($0.item.id)" } == ["removed 2", "added 3"])
        #expect(harness.values(on: .threads).last == harness.document(path))
    }

    @Test func `when a source last answered outlasts a kill, and is exact after a stop`() throws {
        func answeredAt() throws -> String? { try harness.status()["sources"].elements?.first?["answered_at"].string }
        var source = SourceStatus(name: "hn/lists/top", interval: .seconds(10))
        try harness.state(.sources([source]))
        source.answeredAt = WallTime(microseconds: 1_000_000)
        try harness.state(.sources([source]))
        harness.stop()
        try harness.start()
        #expect(try answeredAt() == "1970-01-01T00:00:01Z")

        for seconds in [2, 3] {
            source.answeredAt = WallTime(microseconds: seconds * 1_000_000)
            try harness.state(.sources([source]))
        }
        try harness.finishPass()
        harness.stop()
        try harness.start()
        #expect(try answeredAt() == "1970-01-01T00:00:03Z")
    }

    @Test func `a list that is no longer configured keeps its stories, says so, and goes with --retain`() throws {
        let list = "hn/lists/top.json"
        try restart(retaining: .seconds(5))
        try harness.state(.listing(slug("top"), [1]))
        try harness.state(.sources([SourceStatus(name: "hn/lists/top", interval: .seconds(10))]))
        try harness.follow(thread)
        try harness.letGo(1)
        try harness.wait(seconds: 3)
        try harness.state(.sources([]))
        try harness.wait(seconds: 4)
        #expect(harness.bytes(path) == nil && harness.json(list)["followed"] == .bool(false))
        #expect(harness.json(list)["stories"].elements?.first?["state"].string == "live")
        try harness.wait(seconds: 2)
        #expect(harness.bytes(list) == nil && harness.values(on: .lists).last == .some(nil))
    }

    @Test func `setting the date forward expires nothing`() throws {
        try restart(retaining: .days(1))
        try harness.follow(thread)
        try harness.letGo(1)
        harness.now.wall = harness.now.wall + .days(400)
        try harness.wait(seconds: 2)
        #expect(harness.bytes(path) != nil)
        try harness.skip(.days(1))
        #expect(harness.bytes(path) == nil)
    }

    @Test func `a late answer does not bring an expired thread back, but being followed again does`() throws {
        try restart(retaining: .zero)
        try harness.follow(thread)
        let late = harness.answer(to: .crawl(1))
        try harness.letGo(1)
        try harness.skip(.seconds(1))
        try harness.take(late)
        #expect(try harness.thread(1) == nil && harness.store().number(.heldItems) == 0)
        try harness.follow(thread)
        #expect(try harness.thread(1)?.followed == true && harness.comments(of: 1) == [2])
    }

    @Test func `the room of expired threads is used again`() throws {
        try restart(retaining: .zero)
        var random = SeededRandom(seed: 1)
        for id in (1...30).compactMap(ItemID.init) {
            try harness.follow([item(id, text: (0..<4000).map { _ in String(random.next(), radix: 36) }.joined())])
            try harness.letGo(id)
        }
        #expect(try harness.backUp().count < 500_000)
    }

    @Test func `junk is set aside, and holds up nothing behind it`() throws {
        harness.put(thread)
        try harness.take(values: ["junk".bytes] + harness.answer(to: .crawl(1)).map(\.encoded))
        #expect(harness.values(on: .deadLetters) == ["junk".bytes])
        #expect(harness.nextOffset == 2 && harness.bytes(path) != nil)
    }

    @Test func `records that the broker dropped raise an alarm, and one that must wait outlasts a restart`() throws {
        func dropRecords() throws { try harness.take(values: [Snapshot(.heartbeat(nil)).encoded], skipping: 3) }
        var alarms: Int { harness.controls.count { $0 == .alarm } }
        for _ in 1...3 { try dropRecords() }
        #expect(alarms == 1)
        try harness.skip(.seconds(5))
        try dropRecords()
        #expect(alarms == 2)
        try harness.start()
        try harness.skip(.zero)
        #expect(alarms == 3)
    }

    @Test func `a document too large for Kafka is still written, and a dead letter names it`() throws {
        try harness.follow([
            item(1).with {
                $0.by = String(repeating: "x", count: Topic.maxRecordBytes)
                $0.isDead = true
            }
        ])
        #expect(try #require(harness.bytes(path)).count > Topic.maxRecordBytes)
        #expect(harness.values(on: .threads).isEmpty && harness.values(on: .deadLetters) == [path.bytes])
    }

    @Test func `a list shows a story as pending, then missing, then as it is`() throws {
        func state() throws -> String? {
            try harness.wait(seconds: 3)
            return harness.json("hn/lists/top.json")["stories"].elements?.first?["state"].string
        }
        try harness.follow([item(9)])
        try harness.state(.listing(slug("top"), [1]))
        #expect(try state() == "pending")
        try harness.follow(root: 1)
        #expect(try state() == "missing")
        harness.put(thread)
        try harness.wait(seconds: 5)
        #expect(try state() == "live")
    }

    @Test(arguments: [("PRAGMA user_version = 99", "newer release"), ("PRAGMA application_id = 1", "is damaged")])
    func `a newer or foreign store is refused and left as it is`(change: String, message: String) throws {
        harness.stop()
        try Database(path: Store.path(in: harness.folder.path)).execute(script: change)
        let before = harness.bytes(Store.fileName)
        let error = try #require(throws: (any Error).self) { try harness.start() }
        #expect("\(Store.explain(error, folder: "state"))".contains(message))
        #expect(harness.bytes(Store.fileName) == before)
    }

    @Test func `a second materializer is kept out`() {
        #expect(throws: OutputFolder.InUse.self) { try OutputFolder(claiming: harness.folder.path, isDemo: false) }
    }
}
