import JSON
import Model
import Primitives
import Testing
import ThreadmillDocuments

/// What the materializer asks for of its own accord, and when: holes, sweeps, last reads and the whole site.
struct ScheduleTests {
    let harness: MaterializerHarness

    init() throws { harness = try .started() }

    /// The seconds, from 1, in which the site is asked for each item.
    private func requests(over seconds: Int) throws -> [ItemID: [Int]] {
        var times: [ItemID: [Int]] = [:]
        for second in 1...seconds {
            harness.asked = []
            try harness.wait(seconds: 1)
            for id in Set(harness.asked) { times[id, default: []].append(second) }
        }
        return times
    }

    private func startWholeSite() throws {
        try harness.watch(since: 10, isWholeSite: true, sweepInterval: .seconds(100))
        try harness.post(item(10))
        harness.asked = []
    }

    // MARK: Followed threads

    @Test func `a hole is missing and a problem, is tried at growing gaps, and is filled when it can be`() throws {
        try harness.follow([item(1, kids: [2, 3]), item(2, parent: 1)])
        #expect(try harness.thread(1)?.missing == [MissingItem(id: 3, reason: "null")])
        #expect(harness.problems.contains("In thread 1, item 3 could not be read: null."))
        #expect(try requests(over: 40)[3] == [2, 6, 14, 30])
        harness.put([item(3, parent: 1)])
        try harness.skip(.seconds(30))
        #expect(try harness.thread(1)?.complete == true && harness.comments(of: 1) == [2, 3])
    }

    @Test func `a hole that other jobs keep failing on is tried no less for that`() throws {
        try harness.follow([item(1, kids: [2])])
        for _ in 0..<12 { try harness.run(.crawl(1)) }
        harness.put([item(2, parent: 1)])
        try harness.wait(seconds: 3)
        #expect(try harness.comments(of: 1) == [2])
    }

    @Test func `a crawl that fails is made again whole, although a plain read of its story had failed first`() throws {
        try harness.follow([item(1, kids: [2]), item(2, parent: 1)])
        harness.isSiteDown = true
        try harness.announce(item(1, kids: [2]))
        try harness.run(.crawl(1))
        harness.put([item(2, text: "edited", parent: 1)])
        harness.isSiteDown = false
        try harness.wait(seconds: 5)
        #expect(try harness.thread(1)?.comments.map(\.text) == ["edited"])
    }

    @Test func `a new reply that is still being tried is not yet missing`() throws {
        try harness.follow([item(1)])
        try harness.announce(item(1, kids: [2]))
        #expect(try harness.asked.contains(2) && harness.thread(1)?.complete == true)
        try harness.wait(seconds: 5)
        #expect(try harness.thread(1)?.missing.map(\.id) == [2])
    }

    @Test func `a failed read takes nothing out of a thread`() throws {
        try harness.follow([item(1, kids: [2]), item(2, kids: [3], parent: 1), item(3, parent: 2)])
        harness.site[2] = nil
        try harness.run(.crawl(1))
        try harness.wait(seconds: 5)
        #expect(try harness.comments(of: 1) == [2, 3] && harness.revisions() == [1])
    }

    @Test func `a delayed comment is looked at until its text is there, though nothing announces it`() throws {
        try harness.follow([item(1, kids: [2]), item(2, text: "[delayed]", parent: 1)])
        try harness.wait(seconds: 10)
        harness.put([item(2, parent: 1)])
        #expect(try requests(over: 60).mapValues(\.count) == [2: 1] && harness.comments(of: 1) == [2])
    }

    @Test func `a comment that its parent is slow to list is shown once it does`() throws {
        try harness.follow([item(1)])
        harness.put([item(2, parent: 1)])
        try harness.run(ReadJob([2], reach: .parent, priority: .news))
        try harness.wait(seconds: 2)
        #expect(try harness.comments(of: 1) == [])
        harness.put([item(1, kids: [2])])
        try harness.wait(seconds: 5)
        #expect(try harness.comments(of: 1) == [2])
    }

    @Test func `the sweep reads every followed thread within its interval, and never in a burst`() throws {
        let roots = (1...40).map { ItemID($0)! }
        harness.put(roots.map { item($0) })
        try harness.watch(since: 100_000, sweepInterval: .seconds(20))
        try harness.state(.following(roots))
        try harness.take(roots.flatMap { harness.answer(to: .crawl($0)) })
        let times = try requests(over: 45)
        for root in roots {
            let seconds = [0] + (times[root] ?? []) + [45]
            #expect(zip(seconds, seconds.dropFirst()).allSatisfy { $1 - $0 <= 20 })
        }
        #expect(Dictionary(grouping: times.values.joined()) { $0 }.values.allSatisfy { $0.count <= 6 })
    }

    @Test func `a thread is let go only after a last read, which outlasts an outage and a restart`() throws {
        try harness.follow([item(1)])
        harness.put([item(1, text: "last words")])
        harness.isSiteDown = true
        try harness.letGo(1)
        try harness.wait(seconds: 20)
        try harness.start()
        #expect(try harness.thread(1)?.followed == true)
        harness.isSiteDown = false
        try harness.wait(seconds: 2)
        let thread = try #require(try harness.thread(1))
        #expect(!thread.followed && thread.complete && thread.text == "last words")
    }

    @Test func `a thread whose last read never succeeds is let go as incomplete`() throws {
        try harness.follow([item(1, kids: [2]), item(2, parent: 1)])
        harness.site[2] = nil
        try harness.letGo(1)
        #expect(try harness.thread(1)?.followed == true)
        for _ in 0..<10 { try harness.skip(.minutes(3)) }
        let thread = try #require(try harness.thread(1))
        #expect(!thread.followed && thread.missing.map(\.id) == [2] && thread.comments.map(\.id) == [2])
    }

    // MARK: What is held stays current

    @Test func `a thread that is no longer followed still takes announced changes and new replies`() throws {
        try harness.follow([item(1, kids: [2]), item(2, parent: 1)])
        try harness.letGo(1)
        try harness.announce(item(2, parent: 1).erased)
        try harness.post(item(3, parent: 1))
        #expect(try harness.thread(1)?.followed == false && harness.comments(of: 1) == [3])
    }

    @Test(arguments: [false, true])
    func `an announced item that is not held brings nothing`(isWholeSite: Bool) throws {
        if isWholeSite { try startWholeSite() }
        try harness.announce(item(1), item(3, parent: 2))
        #expect(try requests(over: 3).isEmpty && harness.thread(1) == nil && harness.store().row(3)?.item == nil)
    }

    @Test func `a reply to a held item that came during a stop is caught up on`() throws {
        try harness.watch(since: 1)
        try harness.follow([item(1)])
        try harness.letGo(1)
        try harness.post(item(2))
        harness.put([item(1, kids: [3]), item(3, parent: 1)])
        try harness.start()
        try harness.post(item(4))
        try harness.wait(seconds: 5)
        #expect(try harness.comments(of: 1) == [3] && harness.thread(4) == nil)
    }

    // MARK: The whole site

    @Test func `a reply to an old comment brings its thread, which is written once it is whole`() throws {
        harness.put([item(1, kids: [3, 2]), item(2, parent: 1), item(3, parent: 1)])
        try startWholeSite()
        try harness.post(item(11, parent: 2))
        try harness.wait(seconds: 2)
        #expect(try harness.comments(of: 1) == [3, 2, 11] && harness.thread(1)?.followed == false)
        #expect(harness.json("hn/threads/1.json")["revision"].int == 1 && harness.asked.sorted() == [1, 2, 3, 11])
    }

    @Test func `comments whose ancestors form a loop are kept and counted, and start no flood`() throws {
        try startWholeSite()
        harness.put([item(11, parent: 12), item(12, parent: 11)])
        try harness.run(ReadJob([11, 12], reach: .parent, priority: .news))
        #expect(try requests(over: 70).values.allSatisfy { $0.count <= 7 })
        #expect(try harness.status()["orphans"].int == 2)
    }

    @Test func `a new item is read again after 4, 48 and 720 sweep intervals`() throws {
        try startWholeSite()
        try harness.post(item(11))
        let posted = harness.now.instant
        for (done, sweeps) in [4, 48, 720].enumerated() {
            try harness.skip(posted + .seconds(sweeps * 100 - 10) - harness.now.instant)
            #expect(harness.asked.count == 1 + done)
            try harness.skip(.seconds(11 + done))
        }
        try harness.skip(.days(400))
        #expect(harness.asked == [11, 11, 11, 11])
    }

    @Test func `the IDs that were missed are caught up on at a pace, and a maxitem that leaps starts no flood`() throws
    {
        try startWholeSite()
        try harness.run(ReadJob([900_000], reach: .parent, priority: .news))
        #expect(try requests(over: 3).keys.allSatisfy { $0 <= 10 || $0 == 900_000 })

        harness.put((11...1500).map { item(ItemID($0)!, parent: 10) })
        harness.site[10]?.kids = (11...1500).map { ItemID($0)! }
        harness.asked = []
        try harness.post(item(1501))
        #expect(harness.asked.count < 600)
        try harness.wait(seconds: 4)
        #expect(try harness.status()["whole_site"]["behind"].int == 0 && harness.comments(of: 10)?.count == 1490)
    }
}
