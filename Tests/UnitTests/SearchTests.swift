import Filter
import Model
import Platform
import Primitives
import SQLite
import Store
import TestSupport
import Testing
import ThreadmillDocuments

@testable import Search

/// The index, over a store that keeps changing.
struct SearchTests {
    private let sample: StoreSample
    private let state: ScratchFolder
    private let archive: Archive
    private let everything = Window(offset: 0, limit: 100)

    init() throws {
        sample = try StoreSample()
        state = try ScratchFolder()
        archive = Archive(storeFolder: sample.folder.path, indexFolder: state.path)
    }

    /// With segments so small that a few threads fill many.
    private func updateInSmallSegments() throws {
        let update = IndexUpdate(index: try Index(writing: archive.indexPath), store: sample.store, segmentCapacity: 8)
        while try update.run(until: { false }) < sample.store.latestChange {}
    }

    /// Returns the warnings.
    @discardableResult private func catchUp(_ archive: Archive? = nil) throws -> [String] {
        var warnings: [String] = []
        let archive = archive ?? self.archive
        let indexer = Indexer(of: archive) { warnings.append($0) }
        while try !indexer.step(from: Store(reading: archive.storeFolder), until: StopSignal()).isCurrent {}
        return warnings
    }

    private func ids(_ text: String, in archive: Archive? = nil) throws -> [Int] {
        let filter = try Filter(parsing: text)
        return try (archive ?? self.archive).read { try $0.items(matching: filter, in: .new, window: everything) }
            .items.map(\.record.id)
    }

    private func fillAtRandom(_ random: inout SeededRandom) throws {
        for _ in 0..<20 {
            let id = random.number(in: 1...6) * 10
            if random.chance(0.15) {
                try sample.expire(id)
            } else {
                try sample.save(FilterSamples.thread(id: id, &random))
            }
            if random.chance(0.5) { try updateInSmallSegments() }
        }
        try sample.setTop([30, 10, 50, 20])
        try updateInSmallSegments()
    }

    @Test(arguments: seeds)
    func `the matcher and the index both agree with a plain reading of a filter`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        try fillAtRandom(&random)
        let ranks = try sample.store.placesOnTop()
        let newest = try sample.records().sorted {
            ($0.time?.unixSeconds ?? 0, $0.id) > ($1.time?.unixSeconds ?? 0, $1.id)
        }
        for _ in 0..<40 {
            let typed = FilterSamples.filter(&random)
            // One that can never hold is refused.
            guard let filter = try? Filter(parsing: typed.text) else { continue }
            let wanted = newest.filter { typed.holds($0, ranks[$0.id]) }
            #expect(
                newest.filter { filter.matches(FilterInput($0, rank: ranks[$0.id], now: .now)) } == wanted,
                "\(typed.text)")
            let stories = wanted.filter { $0.parent == nil }.sorted {
                ($0.score ?? .min, $0.commentCount ?? 0) > ($1.score ?? .min, $1.commentCount ?? 0)
            }
            let comments = wanted.filter { $0.parent != nil }
            let adasFirst = stories.filter { $0.by == "ada" } + stories.filter { $0.by != "ada" }
            let orders: [(ItemOrder, Filter?, [ItemRecord])] = [
                (.new, nil, wanted), (.old, nil, wanted.reversed()), (.top, nil, stories + comments),
                (.top, .by("ada"), adasFirst + comments),
            ]
            let (order, preferred, ordered) = random.pick(orders)
            let window = Window(offset: random.pick([0, 0, 1, 4]), limit: random.pick([0, 2, 100]))
            let page = try archive.read {
                try $0.items(matching: filter, in: order, preferring: preferred, window: window)
            }
            #expect(page.items.map(\.record.id) == window.of(ordered).map(\.id), "\(typed.text), \(order), \(window)")
            #expect(page.total == wanted.count && page.isTotalExact, "\(typed.text)")
        }
    }

    @Test(arguments: seeds)
    func `counts are those of the matching records`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        try fillAtRandom(&random)
        let (records, ranks) = (try sample.records(), try sample.store.placesOnTop())
        for key in Counts.Key.allCases + Counts.Key.allCases {
            let typed = FilterSamples.filter(&random, depth: 1)
            guard let filter = try? Filter(parsing: typed.text) else { continue }
            let wanted = records.filter { typed.holds($0, ranks[$0.id]) }
            let keys = wanted.compactMap { record -> String? in
                switch key {
                case .day: record.time.map { String($0.description.prefix(10)) }
                case .month: record.time.map { String($0.description.prefix(7)) }
                case .year: record.time.map { String($0.description.prefix(4)) }
                case .author: record.by
                case .domain: record.domain
                case .thread: String(record.threadID)
                }
            }
            let counts = try archive.read { try $0.counts(of: filter, by: key, limit: 100) }
            let found = Dictionary(uniqueKeysWithValues: counts.rows.map { ($0.key, $0.count) })
            #expect(found == Dictionary(grouping: keys) { $0 }.mapValues(\.count), "\(typed.text) by \(key)")
            #expect(counts.total == wanted.count)
        }
    }

    @Test func `periods include the empty ones, up to a limit`() throws {
        var stories = [1, 2, 3].map { StoreSample.story($0, title: "Kelp") }
        stories[1].unixTime? += 80 * 86400
        stories[2].unixTime = 250_000_000_000
        stories[2].title = "Far"
        for story in stories { try sample.save([story]) }
        try catchUp()
        let months = try archive.read { try $0.counts(of: Filter(parsing: "kelp"), by: .month, limit: 1) }
        #expect(months.rows.map { "\($0.key) \($0.count)" } == ["2023-11 1", "2023-12 0", "2024-01 0", "2024-02 1"])
        #expect(throws: Failure.self) { try archive.read { try $0.counts(of: .everything, by: .day, limit: 1) } }
    }

    @Test(arguments: seeds)
    func `a thread is found if each word is somewhere in it`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        try fillAtRandom(&random)
        let threads = Dictionary(grouping: try sample.records(), by: \.threadID)
        for _ in 0..<10 {
            let words = SoughtWords(random.pick(FilterSamples.words) + " " + random.pick(["", "u", "swi", "the"]))
            let wanted = threads.filter {
                words.areAll(in: $1.flatMap { Words.folded(($0.title ?? "") + " " + $0.text) })
            }
            let titled = wanted.filter { words.areAll(in: $1.flatMap { Words.folded($0.title ?? "") }) }
            try archive.read { view in
                let search = try ThreadSearch(for: words, isTitleOnly: false, within: .everything, in: view)
                let inTitle = try search.first(100, of: search.inTitle, by: .newest).map(\.id)
                let elsewhere = try search.first(100, of: search.elsewhere, by: .relevance).map(\.id)
                #expect(inTitle.sorted() == titled.keys.sorted())
                #expect((inTitle + elsewhere).sorted() == wanted.keys.sorted())
                #expect(search.inTitle.count + search.elsewhere.count == wanted.count)
            }
        }
    }

    @Test func `the thread with most items that hold the words is the most relevant`() throws {
        for (id, texts) in [(10, ["kelp farm", "kelp farms"]), (20, ["kelp", "farm"]), (30, ["farm of kelp"])] {
            let comments = texts.enumerated().map { StoreSample.comment(id + 1 + $0, under: id, text: $1) }
            try sample.save([StoreSample.story(id, title: "Sea", kids: comments.map(\.id.rawValue))] + comments)
        }
        try catchUp()
        try archive.read { view in
            let search = try ThreadSearch(
                for: SoughtWords("kelp farm"), isTitleOnly: false, within: .everything, in: view)
            #expect(try search.first(9, of: search.elsewhere, by: .relevance).map(\.id) == [10, 30, 20])
            #expect(try search.first(9, of: search.elsewhere, by: .newest).map(\.id) == [30, 20, 10])
        }
    }

    @Test func `a phrase with many candidates has a total that still leads to the next page`() throws {
        let ids = Array(2...ItemPage.maxConfirmedForTotal + 100)
        let comments = ids.map { StoreSample.comment($0, under: 1, text: $0 % 2 == 0 ? "time zones" : "zones time") }
        try sample.save([StoreSample.story(1, title: "Clocks", kids: ids)] + comments)
        try catchUp()
        let phrase = try Filter(parsing: "\"time zones\"")
        let page = try archive.read { try $0.items(matching: phrase, in: .old, window: Window(offset: 3, limit: 2)) }
        #expect(page.items.map(\.record.id) == [8, 10] && page.total > 5 && !page.isTotalExact)
        #expect(try archive.read { try $0.counts(of: phrase, by: .year, limit: 1) }.total == ids.count { $0 % 2 == 0 })
    }

    @Test func `an index that is behind never gives an item that no longer matches`() throws {
        let story = StoreSample.story(1, title: "Sea", kids: [2])
        try sample.save([story, StoreSample.comment(2, under: 1, text: "kelp")])
        try catchUp()
        try sample.save([story, StoreSample.comment(2, under: 1, text: "coral")])
        #expect(try ids("kelp") == [])
        try catchUp()
        #expect(try ids("coral") == [2])
    }

    @Test func `a vote takes no new slot, and the slots of what has gone are given back`() throws {
        func slots() throws -> Int { try archive.read { try $0.segments().reduce(0) { $0 + $1.slots } } }
        var story = StoreSample.story(1, title: "Sea")
        for score in 1...5 {
            story.score = score
            try sample.save([story])
            try updateInSmallSegments()
        }
        #expect(try slots() == 1 && ids("score=5") == [1])
        for id in 2...60 {
            try sample.save([StoreSample.story(id, title: "Passing")])
            try updateInSmallSegments()
            try sample.expire(id)
        }
        try updateInSmallSegments()
        #expect(try slots() <= 16 && ids("type:story") == [1])
    }

    @Test func `a list that grows long over several batches keeps every slot, and goes with its segment`() throws {
        let update = IndexUpdate(
            index: try Index(writing: archive.indexPath), store: sample.store, segmentCapacity: 600)
        func catchUp() throws { while try update.run(until: { false }) < sample.store.latestChange {} }
        func longLists() throws -> [Int] {
            try Database(path: archive.indexPath).integers("SELECT number FROM long_lists")
        }
        let roots = [1000, 2000, 3000, 4000]
        for (done, root) in zip(1..., roots) {
            let kids = Array(root + 1...root + 150)
            let comments = kids.map { StoreSample.comment($0, under: root, text: "kelp and more kelp") }
            try sample.save([StoreSample.story(root, title: "Sea", kids: kids)] + comments)
            try catchUp()
            #expect(try archive.read { try $0.count(of: Filter(parsing: "kelp")) } == done * 150)
            #expect(try longLists().isEmpty == (done == 1))
        }
        for root in roots { try sample.expire(root) }
        try catchUp()
        #expect(try longLists() == [])
    }

    @Test func `words that are longer than a term are told apart`() throws {
        let stem = String(repeating: "a", count: Term.maxValueBytes)
        try sample.save([StoreSample.story(1, title: stem + "b")])
        try sample.save([StoreSample.story(2, title: stem + "c")])
        try catchUp()
        #expect(try ids(stem + "b") == [1] && ids("-" + stem + "b") == [2] && ids(stem + "*") == [2, 1])
    }

    @Test func `an index of another store counts as empty, and is made again`() throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        try catchUp()
        let other = try StoreSample()
        try other.save([StoreSample.story(2, title: "Kelp")])
        let moved = Archive(storeFolder: other.folder.path, indexFolder: state.path)
        #expect(try moved.read { try $0.progress }.isFarBehind && ids("kelp", in: moved) == [])
        #expect(try catchUp(moved).first?.contains("another store") == true)
        #expect(try ids("kelp", in: moved) == [2])
    }

    @Test(arguments: [
        "UPDATE columns SET bytes = zeroblob(length(bytes))", "UPDATE postings SET list = x'ffffffff'",
        "UPDATE postings SET list = 7", "DROP TABLE extents",
    ])
    func `damage that a query meets has the index made again`(damage: String) throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        try catchUp()
        try Database(path: archive.indexPath).execute(script: damage)
        #expect(try ids("kelp") == [] && archive.read { try $0.progress }.isFarBehind)
        #expect(try catchUp().count == 1)
        #expect(try ids("kelp") == [1])
    }

    @Test func `a new index is not too old for a store that has purged removals`() throws {
        for id in 1...20 { try sample.save([StoreSample.story(id, title: "Kelp")]) }
        try sample.store.set(.purgedChange, to: sample.store.latestChange)
        _ = try IndexUpdate(index: Index(writing: archive.indexPath), store: sample.store, segmentCapacity: 8).run {
            false
        }
        #expect(try catchUp().isEmpty && ids("kelp").count == 20)
    }

    @Test func `an indexer waits while another process writes the index`() throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        let lock = try LockedFolder(archive.lockPath)
        let progress = try Indexer(of: archive) { _ in }.step(from: sample.store, until: StopSignal())
        withExtendedLifetime(lock) { #expect(progress.isWaiting && !progress.isCurrent) }
    }

    @Test(arguments: seeds)
    func `a posting list gives back its slots, as gaps or as a bitmap`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let widestGap = random.pick([2, 12, 300, 30_000])
        let slots = Array(sequence(first: 0) { $0 + random.number(in: 1...widestGap) }.prefix { $0 < Segment.maxSlots })
        let cut = random.number(in: 0...slots.count)
        var list: [UInt8] = []
        for part in [slots[..<cut], slots[cut...]] { try PostingList.append(part.map(UInt16.init), to: &list) }
        var found = BitSet(limit: Segment.maxSlots)
        try list.withUnsafeBytes { try PostingList.add($0, to: &found, limit: Segment.maxSlots) }
        #expect(found.members == slots && list.count <= Segment.maxSlots / 8)
    }

    @Test(arguments: seeds)
    func `a column keeps its values as it widens and grows`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        var column = Column()
        var values: [Int: Int?] = [:]
        for bits in 0...61 {
            let slot = random.number(in: 0...bits * 80)
            let value = random.chance(0.2) ? nil : random.number(in: -(1 << bits)...(1 << bits))
            column.set(value, at: slot)
            values[slot] = .some(value)
        }
        #expect(values.allSatisfy { column[$0.key] == $0.value })
    }
}
