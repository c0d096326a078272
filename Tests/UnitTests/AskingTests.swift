import DocumentFormat
import Filter
import Model
import Observability
import Platform
import Primitives
import SQLite
import Store
import TestSupport
import Testing
import ThreadmillDocuments

@testable import Commands
@testable import Search

/// What is asked of the archive, against a plain scan of the store.
struct AskingTests {
    private let sample: StoreSample
    private let access: ArchiveAccess
    private var indexPath: String { "\(sample.folder.path)/\(Index.fileName)" }

    init() throws {
        sample = try StoreSample()
        access = ArchiveAccess(state: sample.folder.path, log: Log { _ in })
    }

    /// Threads over three years, in segments so small that some lie within one period and some do not.
    private func fillOverYears(_ random: inout SeededRandom) throws {
        var time = FilterSamples.day - 500 * 86400
        for number in 1...30 {
            var items = FilterSamples.thread(id: number * 10, &random)
            for index in items.indices where items[index].unixTime != nil {
                time += random.pick([1, 1, 60, 3600, 86400, 50 * 86400])
                items[index].unixTime = time
            }
            try sample.save(items)
        }
        let update = IndexUpdate(index: try Index(writing: indexPath), store: sample.store, segmentCapacity: 4)
        while try update.run(until: { false }) < sample.store.latestChange {}
    }

    private func matches(of filter: Filter) throws -> [ItemRecord] {
        try sample.records().filter { filter.matches(FilterInput($0, rank: nil, now: .now)) }
    }

    @Test(arguments: seeds)
    func `periods run from the first match to the last, each with its exact count`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        try fillOverYears(&random)
        for (key, length) in [(Counts.Key.day, 10), (.month, 7), (.year, 4)] {
            let filter = (try? Filter(parsing: FilterSamples.filter(&random, depth: 1).text)) ?? .everything
            let times = try matches(of: filter).compactMap(\.time?.unixSeconds).sorted()
            func name(_ time: Int) -> String { String(Timestamp(unixSeconds: time).description.prefix(length)) }
            let days = stride(from: times.first ?? 0, to: times.last ?? 0, by: 86400) + times.suffix(1)
            let byName = Dictionary(grouping: times, by: name)
            let wanted = days.map(name).withoutRepeats().map { Counts.Row(key: $0, count: byName[$0]?.count ?? 0) }
            #expect(try access.ask(within: .hours(1)) { try $0.counts(of: filter, by: key, limit: 1) }.rows == wanted)
        }
    }

    @Test(arguments: seeds)
    func `a limit keeps the highest counts, and leaves the total whole`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        try fillOverYears(&random)
        let filter = (try? Filter(parsing: FilterSamples.filter(&random, depth: 1).text)) ?? .everything
        let records = try matches(of: filter)
        let keys: [Counts.Key: [String]] = [
            .author: records.compactMap(\.by), .domain: records.compactMap(\.domain),
            .thread: records.map { String($0.threadID) },
        ]
        for (key, values) in keys {
            let counts = try access.ask(within: .hours(1)) { try $0.counts(of: filter, by: key, limit: 2) }
            let all = Dictionary(grouping: values) { $0 }.mapValues(\.count)
            #expect(counts.rows.map(\.count) == Array(all.values.sorted(by: >).prefix(2)))
            #expect(counts.rows.allSatisfy { all[$0.key] == $0.count } && counts.total == records.count)
        }
    }

    @Test(arguments: seeds)
    func `a past list is the list of that time`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        var history: [[Int]] = [[]]
        for time in 1...12 {
            let candidates = (0..<random.pick([3, 40, 400])).map { _ in random.number(in: 1...150) }.withoutRepeats()
            let before = history[time - 1]
            let list = Array((before.prefix(random.number(in: 0...90)) + candidates).withoutRepeats().prefix(90))
            for story in Set(before + list).sorted() where before.firstIndex(of: story) != list.firstIndex(of: story) {
                var record = RankRecord(eventID: "", time: Timestamp(unixSeconds: time * 60), id: story)
                record.ranks["top"] = list.firstIndex(of: story).map { $0 + 1 }
                record.previousRanks["top"] = before.firstIndex(of: story).map { $0 + 1 }
                try sample.store.append(record)
            }
            history.append(list)
        }
        for (time, list) in history.enumerated() {
            let past = try sample.store.pastList(named: "top", at: Timestamp(unixSeconds: time * 60 + 59))
            #expect(past?.stories.map(\.id) == (time == 0 ? nil : list))
        }
        #expect(try sample.store.pastList(named: "to", at: Timestamp(unixSeconds: 9999)) == nil)
    }

    @Test func `threads with the words in their title come before those with most items that hold them`() throws {
        for (id, title, count) in [(10, "Sea", 1), (20, "Kelp", 0), (30, "Sky", 2)] {
            let comments = (0..<count).map { StoreSample.comment(id + 1 + $0, under: id, text: "On kelp") }
            try sample.save([StoreSample.story(id, title: title, kids: comments.map(\.id.rawValue))] + comments)
        }
        let found = try access.ask(within: .hours(1)) {
            try $0.threads(with: SoughtWords("kelp"), window: Window(offset: 0, limit: 2))
        }
        #expect(found.total == 3 && found.threads.map(\.id) == [20, 30])
        #expect(found.threads.map(\.commentID) == [nil, 31] && found.threads.map(\.commentCount) == [0, 2])
    }

    @Test func `damage to the index never passes for a count of nothing`() throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        func count() throws -> Int { try access.ask(within: .hours(1)) { try $0.count(of: Filter(parsing: "kelp")) } }
        #expect(try count() == 1)
        try Database(path: indexPath).execute(script: "UPDATE postings SET list = x'ffffffff'")
        #expect(try count() == 1)
    }

    @Test func `a question that cannot wait for the index says how far it is`() throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        let otherIndexer = try LockedFolder(sample.folder.path + "/index.lock")
        let hasty = ArchiveAccess(state: sample.folder.path, log: Log { _ in }, maxIndexingTime: .zero)
        let failure = #expect(throws: Failure.self) {
            try hasty.ask(within: .hours(1)) { try $0.count(of: .everything) }
        }
        #expect(failure?.cause == "The search index is being made, and is 0% done." && otherIndexer != nil)
    }

    @Test func `a query past its limit has no answer`() throws {
        try sample.save([StoreSample.story(1, title: "Kelp")])
        #expect(throws: QueryTimeout.self) { try access.ask(within: .zero) { try $0.count(of: .everything) } }
    }

    @Test func `only a count of nothing has no bar`() {
        let rows = [("2023", 1000), ("2024", 0), ("2025", 1)].map { Counts.Row(key: $0, count: $1) }
        let chart = CountTable(Counts(key: .year, total: 1001, rows: rows)).chart
        let full = String(repeating: "█", count: 34)
        #expect(chart == ["2023  1,000  \(full)", "2024      0", "2025      1  ▏", "1,001 items in all."])
    }
}
