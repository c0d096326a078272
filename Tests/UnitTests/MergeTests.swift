import Model
import Primitives
import Store
import Testing
import ThreadmillDocuments

/// What reads and a dump's rows do to an item, in whatever order they come.
struct MergeTests {
    let harness: MaterializerHarness

    init() throws { harness = try .started() }

    /// A site's past: what was read of it on the way, dumps of it, and how it ended. Deleted texts say "secret".
    private struct History {
        enum Delivery {
            case reads([Snapshot])
            case dump([Item])
        }

        var deliveries: [Delivery] = []
        let site: [ItemID: Item]

        init(_ random: inout SeededRandom, on harness: MaterializerHarness) {
            let doomed = Set((2...12).compactMap(ItemID.init).filter { _ in random.chance(0.3) })
            func text(of id: ItemID) -> String { "\(doomed.contains(id) ? "secret" : "text") \(random.next() % 100)" }
            harness.put([item(1)])
            for id in (2...12).compactMap(ItemID.init) {
                let parent = ItemID(random.number(in: 1...id.rawValue - 1))!
                harness.put([item(id, text: text(of: id), parent: parent)])
                harness.site[parent]?.kids.append(id)
                harness.site[parent]?.kids.shuffle(using: &random)
                harness.site[parent]?.text = text(of: parent)
                let items = harness.site.values.sorted { $0.id < $1.id }
                switch random.number(in: 0...2) {
                case 0: deliveries.append(.dump(items.filter { _ in random.chance(0.8) }.shuffled(using: &random)))
                case 1: deliveries.append(.reads(harness.answer(to: .crawl(1))))
                default: deliveries.append(.reads(harness.answer(to: ReadJob([id], reach: .parent, priority: .news))))
                }
            }
            harness.put(doomed.compactMap { harness.site[$0]?.erased })
            deliveries.append(.reads(harness.answer(to: .crawl(1))))
            site = harness.site
        }
    }

    private func deliver(_ delivery: History.Delivery) throws {
        switch delivery {
        case .reads(let snapshots): try harness.take(snapshots)
        case .dump(let items): try harness.importDump(items)
        }
    }

    private func heldItems() throws -> [ItemID: Item] {
        var items: [ItemID: Item] = [:]
        try harness.store().scanItems(after: 0) { row in
            items[row.id] = row.item
            return true
        }
        return items
    }

    @Test(arguments: seeds)
    func `reads and dumps in any order, with any repeats, leave the store as the site is`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let history = History(&random, on: harness)
        for delivery in (history.deliveries + history.deliveries.suffix(3)).shuffled(using: &random) {
            try deliver(delivery)
            if random.chance(0.1) { try harness.start() }
        }
        try harness.wait(seconds: 12)
        #expect(try heldItems() == history.site)
        #expect(try harness.thread(1) == StoryThread(printing: 1, of: Array(history.site.values)))
    }

    @Test(arguments: seeds)
    func `once a deletion is read, no older read, dump or restart brings its text back`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let history = History(&random, on: harness)
        let deliveries = history.deliveries.dropLast().shuffled(using: &random)
        let cut = random.number(in: 0...deliveries.count - 1)
        // With no further reads, only the merge can keep the text out.
        harness.isFetching = false
        try (deliveries[..<cut] + history.deliveries.suffix(1)).forEach(deliver)
        let publishedBefore = harness.published.count
        for delivery in deliveries[cut...] {
            try deliver(delivery)
            if random.chance(0.1) { try harness.start() }
            #expect(try heldItems().values.allSatisfy { $0.text?.hasPrefix("secret") != true })
            #expect(harness.bytes("hn/threads/1.json")?.contains("secret".bytes) != true)
        }
        #expect(harness.published[publishedBefore...].allSatisfy { $0.value?.contains("secret".bytes) != true })
        #expect(try harness.itemRecords().values.allSatisfy { !$0.text.contains("secret") })
    }

    @Test func `a deletion outlasts a newer copy that has the text, and the thread's expiry`() throws {
        let live = [item(1, kids: [2]), item(2, text: "secret", parent: 1)]
        harness.settings.retain = .zero
        try harness.start()
        try harness.follow([live[0], live[1].erased])
        try harness.announce(live[1])
        #expect(try harness.comments(of: 1) == [])
        try harness.letGo(1)
        try harness.skip(.days(40))
        try harness.finishPass()
        #expect(try harness.thread(1) == nil)
        try harness.importDump(live)
        #expect(try harness.comments(of: 1) == [] && heldItems()[2]?.text == nil)
    }

    @Test func `an edit that overtakes the thread's first read is not lost`() throws {
        harness.put([item(1, kids: [2]), item(2, text: "old", parent: 1)])
        let crawl = harness.answer(to: .crawl(1))
        try harness.announce(item(2, text: "new", parent: 1))
        #expect(try harness.thread(1) == nil)
        try harness.take(crawl)
        #expect(try harness.thread(1)?.comments.map(\.text) == ["new"])
    }

    @Test(arguments: [false, true])
    func `a reply that its parent drops stays until a later read agrees`(isListedAgain: Bool) throws {
        try harness.follow([item(1, kids: [2, 3]), item(2, parent: 1), item(3, parent: 1)])
        try harness.announce(item(1, kids: [3]))
        try harness.wait(seconds: 5)
        try harness.announce(item(1, kids: [3]))
        #expect(try harness.comments(of: 1) == [2, 3])
        if isListedAgain { harness.put([item(1, kids: [2, 3])]) }
        try harness.wait(seconds: 7)
        #expect(try harness.comments(of: 1) == (isListedAgain ? [2, 3] : [3]))
        #expect(try harness.events().dropFirst(3).map(\.kind) == (isListedAgain ? [] : [.removed]))
    }

    @Test func `a reply that names another parent leaves at once, for that thread`() throws {
        try harness.follow([item(1, kids: [2, 3]), item(2, parent: 1), item(3, parent: 1)])
        harness.put([item(1, kids: [3]), item(9, kids: [2])])
        try harness.announce(item(2, parent: 9))
        #expect(try harness.comments(of: 1) == [3] && harness.comments(of: 9) == [2])
        #expect(try harness.events().last { $0.thread.id == 1 }?.item.state == .moved)
    }

    @Test func `a stale copy does not delay a live comment again`() throws {
        try harness.follow([item(1, kids: [2]), item(2, parent: 1)])
        try harness.announce(item(2, text: "[delayed]", parent: 1))
        #expect(try harness.comments(of: 1) == [2] && harness.revisions() == [1])
    }

    // MARK: Dumps

    @Test func `an import makes threads and records, with no request, file or event`() throws {
        let dump = [item(3, parent: 1), item(1, kids: [3, 2, 4]), item(2, parent: 1), item(8, parent: 7)]
        let report = try #require(harness.report(on: harness.importDump(dump)))
        #expect(report.state == .done && [report.taken, report.incompleteThreads, report.orphans] == [4, 1, 1])
        #expect(try harness.comments(of: 1) == [3, 2] && harness.thread(1)?.missing.map(\.id) == [4])
        #expect(try harness.itemRecords().keys.sorted() == [1, 2, 3])
        #expect(
            harness.asked.isEmpty && harness.bytes("hn/threads/1.json") == nil && harness.values(on: .changes).isEmpty)
        #expect(try harness.report(on: harness.importDump(dump))?.taken == 0 && harness.revisions() == [1])
    }

    @Test func `a later dump replaces an earlier one's row, unless that is deleted, and never a read`() throws {
        func dump(_ text: String) -> [Item] { [1, 2, 3].map { item($0, text: text) } }
        try harness.follow([item(1, text: "read")])
        try harness.importDump(dump("earlier").dropLast() + [item(3).erased])
        try harness.importDump(dump("later"))
        #expect(try [1, 2, 3].map { try heldItems()[$0]?.text } == ["read", "later", nil])
    }

    @Test func `an order that a dump does not give is said, and a backfill reads only what mends the dump`() throws {
        harness.put([
            item(1, kids: [2]), item(2, kids: [4, 3], parent: 1), item(3, kids: [5], parent: 2), item(4, parent: 2),
            item(5, kids: [6], parent: 3), item(6, parent: 5),
        ])
        try harness.importDump(harness.site.values.filter { $0.id != 6 }.map { $0.with { $0.kids = [] } })
        #expect(try harness.comments(of: 1) == [2, 3, 5, 4] && harness.thread(1)?.missing.map(\.id) == [2])
        try harness.backfill(1...6)
        #expect(try harness.comments(of: 1) == [2, 4, 3, 5, 6] && harness.thread(1)?.complete == true)
        #expect(Set(harness.asked).isDisjoint(with: [3, 4]) && harness.values(on: .changes).isEmpty)
    }

    @Test func `a month that is absent from a dump is lacking, and a small hole is not`() throws {
        try harness.importDump([1, 2, 500, 400_000, 400_001].map { item($0) })
        #expect(try harness.status()["held"]["lacking_ranges"].jsonText == "[[501,399999]]")
    }

    // MARK: Forgetting

    @Test func `a forgotten user's items count as deleted, later ones too, until that is undone`() throws {
        func byAda(_ id: ItemID) -> Item { item(id, parent: 1).with { $0.by = "ada" } }
        try harness.follow([item(1, kids: [2, 3]), byAda(2), item(3, parent: 1)])
        #expect(try harness.report(on: harness.give(.forget(.user("Ada"))))?.nearName == "ada")
        #expect(try harness.report(on: harness.give(.forget(.user("ada"))))?.taken == 1)
        try harness.start()
        try harness.post(byAda(4))
        try harness.run(.crawl(1))
        try harness.importDump([byAda(2), byAda(9)])
        #expect(try harness.comments(of: 1) == [3] && heldItems().values.allSatisfy { $0.by == nil })
        try harness.give(.remember(.user("ada")))
        try harness.run(.crawl(1))
        #expect(try harness.comments(of: 1) == [4, 2, 3])
    }
}
