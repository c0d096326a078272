import JSON
import Model
import Primitives
import Sites
import Testing
import ThreadmillDocuments

struct BackfillTests {
    let harness: MaterializerHarness

    init() throws { harness = try .started() }

    @Test func `a backfill reads each item once, makes its threads whole, and makes no event`() throws {
        harness.put([
            item(1, kids: [3, 2]), item(2, parent: 1), item(3, kids: [5], parent: 1), item(4, kids: [9]),
            item(5, parent: 3), item(6), item(9, parent: 4),
        ])
        let report = try #require(harness.report(on: harness.backfill(4...6)))
        #expect(report.state == .done && report.failures == 0)
        #expect(try [1, 4, 6].map(harness.comments) == [[3, 5, 2], [9], []])
        #expect(harness.asked.sorted() == harness.site.keys.sorted() && harness.values(on: .changes).isEmpty)
        #expect(try harness.status()["archive"]["ranges"].jsonText == "[[4,6]]")
    }

    @Test(arguments: [3...3, 3...400])
    func `IDs that always fail are counted, and the same backfill tries only those`(bad: ClosedRange<Int>) throws {
        let last = bad.upperBound + 1
        harness.put([item(1, kids: [2]), item(2, parent: 1), item(ItemID(last)!)])
        let first = try #require(harness.report(on: harness.backfill(1...last)))
        #expect(first.state == .done && first.failures == bad.count)
        #expect(try harness.status()["archive"]["unreadable"].int == bad.count && harness.comments(of: 1) == [2])

        harness.put(bad.map { item(ItemID($0)!, parent: 1) })
        harness.site[1]?.kids += bad.map { ItemID($0)! }
        harness.asked = []
        let second = try #require(harness.report(on: harness.backfill(1...last)))
        #expect(second.state == .done && second.failures == 0)
        #expect(
            try harness.status()["archive"]["unreadable"].int == 0 && harness.comments(of: 1)?.count == 1 + bad.count)
        #expect(harness.asked.map(\.rawValue).sorted() == [1] + bad)
    }

    @Test func `an item that a later backfill fills in makes no event`() throws {
        harness.put([item(1, kids: [2])])
        try harness.backfill(1...2)
        #expect(try harness.thread(1)?.missing.map(\.id) == [2])
        harness.put([item(2, parent: 1)])
        try harness.backfill(1...2)
        #expect(try harness.thread(1)?.complete == true && harness.comments(of: 1) == [2])
        #expect(harness.values(on: .changes).isEmpty)
    }

    @Test func `a followed thread's hole is still tried after a backfill has given up on it`() throws {
        try harness.follow([item(1, kids: [2])])
        #expect(try harness.report(on: harness.backfill(1...2))?.failures == 1)
        harness.put([item(2, parent: 1)])
        try harness.wait(seconds: 30)
        #expect(try harness.comments(of: 1) == [2])
    }

    @Test func `an outage makes nothing unreadable, and the backfill goes on when it ends`() throws {
        harness.put([item(1, kids: [2]), item(2, parent: 1), item(3)])
        harness.isSiteDown = true
        let order = try harness.backfill(1...3)
        let status = try harness.status()
        #expect(harness.report(on: order)?.state == .underWay && status["archive"]["unreadable"].int == 0)
        #expect(status["problems"].jsonText.contains("HTTP 503"))
        harness.isSiteDown = false
        try harness.wait(seconds: 3)
        #expect(harness.report(on: order)?.state == .done && harness.report(on: order)?.failures == 0)
        #expect(try harness.comments(of: 1) == [2])
    }

    @Test func `a backfill over a followed thread unfollows nothing, and undoes no newer read`() throws {
        harness.put([item(1, text: "old")])
        var job = ReadJob([1], reach: .item, priority: .background)
        harness.isFetching = false
        job.order = try harness.give(.backfill(Backfill(ids: IDRanges([1...1]))))
        let old = harness.answer(to: job)
        try harness.follow([item(1, text: "new")])
        try harness.take(old)
        #expect(try harness.thread(1)?.followed == true && harness.thread(1)?.text == "new")
    }

    @Test func `with --again it finds edits, deletions, removals and new replies`() throws {
        harness.put([item(1, kids: [2, 3, 4])] + [2, 3, 4].map { item($0, parent: 1) })
        try harness.backfill(1...4)
        harness.put([
            item(1, kids: [9, 2, 3]), item(2, text: "edited", parent: 1), item(3, parent: 1).erased, item(9, parent: 1),
        ])
        try harness.backfill(1...4)
        #expect(try harness.comments(of: 1) == [2, 3, 4])
        #expect(try harness.report(on: harness.backfill(1...4) { $0.readsAgain = true })?.state == .done)
        #expect(try harness.thread(1)?.comments.map { "\($0.id) \($0.text)" } == ["9 text", "2 edited"])
        #expect(try harness.events().map(\.backfill) == [true, true, true, true])
    }

    @Test func `with --store-only a thread is published and has no file, until a later backfill asks for one`() throws {
        harness.put([item(1)])
        try harness.backfill(1...1) { $0.writesFiles = false }
        try harness.start()
        #expect(harness.bytes("hn/threads/1.json") == nil && harness.revisions() == [1])
        try harness.backfill(1...1)
        #expect(harness.json("hn/threads/1.json")["revision"].int == 1 && harness.asked == [1])
    }

    @Test func `a backfill outlasts a restart, and an order that comes twice is carried out once`() throws {
        harness.put([item(1), item(2)])
        let action = Order.Action.backfill(Backfill(ids: IDRanges([1...2])))
        harness.isFetching = false
        let order = try harness.give(action)
        harness.isFetching = true
        try harness.start()
        try harness.awaitEnd(of: order)
        try harness.give(action, as: order)
        #expect(harness.report(on: order)?.state == .done && harness.asked.sorted() == [1, 2])
    }

    @Test func `a new store on the same broker does not run an earlier store's backfill`() throws {
        harness.put([item(1)])
        var backfill = Backfill(ids: IDRanges([1...1]))
        backfill.writesFiles = false
        try harness.state(.order(Order(id: 7, action: .backfill(backfill))))
        #expect(harness.asked == [1])
        try harness.restore(nil)
        try harness.start()
        try harness.wait(seconds: 2)
        #expect(try harness.asked == [1] && harness.thread(1) == nil)
    }

    @Test func `a rate is kept to, and a cancelled backfill reads no more`() throws {
        harness.put((1...500).map { item(ItemID($0)!) })
        var backfill = Backfill(ids: IDRanges([1...500]))
        backfill.rate = 20
        backfill.writesFiles = false
        let order = try harness.give(.backfill(backfill))
        for _ in 0..<20 { try harness.skip(.milliseconds(100)) }
        let count = harness.asked.count
        #expect((30...50).contains(count))
        try harness.give(.cancel)
        try harness.wait(seconds: 3)
        #expect(harness.report(on: order)?.state == .cancelled && harness.asked.count == count)
    }

    @Test func `--retain never drops what a backfill has brought`() throws {
        harness.settings.retain = .zero
        try harness.start()
        try harness.follow([item(1)])
        harness.put([item(2)])
        try harness.backfill(1...2)
        try harness.letGo(1)
        try harness.skip(.days(400))
        #expect(try [1, 2].map { try harness.thread($0)?.followed } == [false, false])
    }

    @Test(arguments: seeds)
    func `ranges of IDs behave as a set does`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        func sample() -> (IDRanges, Set<Int>) {
            let spans = (0..<random.number(in: 0...6)).map { _ in
                let first = random.number(in: 1...40)
                return first...first + random.number(in: 0...6)
            }
            return (IDRanges(spans), Set(spans.joined()))
        }
        for _ in 0..<50 {
            let ((a, setA), (b, setB)) = (sample(), sample())
            #expect(a.subtracting(b).ranges.flatMap { $0 } == setA.subtracting(setB).sorted())
            #expect(a.intersection(b) == IDRanges(ids: setA.intersection(setB).map { ItemID($0)! }))
            #expect((1...50).filter { a.contains(ItemID($0)!) } == setA.sorted() && a.count == setA.count)
            #expect(a.highest(5).descending.map(\.rawValue) == Array(setA.sorted(by: >).prefix(5)))
        }
    }

    // MARK: From dates to IDs

    /// Item `n` was posted at second `n`. Returns the search once it has ended, and how many requests it made.
    private func search(for second: Int, among ids: ClosedRange<Int>, time: (Int) -> Int?) -> (DateSearch, Int) {
        var search = DateSearch(unixSeconds: second, among: ids)
        var requests = 0
        while case let samples = search.samples, !samples.isEmpty {
            requests += samples.count
            search.take(samples.reduce(into: [:]) { $0[$1] = time($1.rawValue) })
        }
        return (search, requests)
    }

    @Test(arguments: seeds)
    func `a date's first ID is found among 50 million in a few hundred requests`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        for first in [1, 50_000_000, 50_000_001, random.number(in: 1...50_000_000)] {
            let (search, requests) = search(for: first, among: 1...50_000_000) { $0 }
            #expect(search.boundary == first && search.firstKnownAfter == first && requests < 400)
        }
    }

    @Test(arguments: seeds)
    func `IDs at a date's edge that cannot be read lie between its two bounds`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let first = random.number(in: 1000...900_000)
        let hole = first - random.number(in: 0...300)...first + random.number(in: 0...300)
        let (search, _) = search(for: first, among: 1...1_000_000) { hole.contains($0) ? nil : $0 }
        #expect(search.boundary == hole.lowerBound && search.firstKnownAfter == hole.upperBound + 1)
    }

    @Test(arguments: seeds)
    func `old stories that were put up again do not move a date's edge`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let first = random.number(in: 1000...900_000)
        let isPutUpAgain = { (id: Int) in id < first - 1 && Digest(of: "\(seed) \(id)").low % 100 == 0 }
        let (search, _) = search(for: first, among: 1...1_000_000) { isPutUpAgain($0) ? 2_000_000 : $0 }
        #expect(search.boundary == first && search.firstKnownAfter == first)
    }
}
