import Model
import Primitives
import Requests
import Runners
import Testing
import Wire

@testable import Machines
@testable import Sites

struct FetcherTests {
    /// A fetcher with one partition, whose reads are answered from `site`.
    struct Harness {
        let topicPartition = TopicPartition(topics[.hackerNewsJobs], 0)
        var fetcher: Fetcher
        var site = [item(1, kids: [2, 3]), item(2, kids: [4], parent: 1), item(3, parent: 1), item(4, parent: 2)]
        var offset = 0
        var now = at(100)
        var asked: [ItemID] = []

        init(_ configure: (inout FetcherSettings) -> Void = { _ in }) {
            var settings = FetcherSettings { $0.task(retryBudget: $1) }
            settings.retryFor = .seconds(1)
            configure(&settings)
            fetcher = Fetcher(topics: topics, settings: settings)
            _ = fetcher.handle(.assigned([topicPartition]), at: now)
        }

        mutating func receive(_ job: ReadJob, issuedAt: Stamp = stamp(100)) -> [Action] {
            offset += 1
            return fetcher.handle(
                .record(received(topics.record(Job(.items(job), issuedAt: issuedAt)), offset: offset - 1)),
                at: now)
        }

        /// Answers every read, and returns the other actions.
        mutating func crawl() -> [Action] {
            var actions = fetcher.handle(.tick, at: now)
            var reads = actions.reads
            while let read = reads.popLast(), case .item(let id) = read.resource {
                asked.append(id)
                let found = site.first { $0.id == id }
                let result =
                    found.map {
                        Result<Reply, ReadFailure>.success(.item($0, readAt: fetcher.clock.stamp(at: now.instant)))
                    }
                    ?? .failure(ReadFailure(.absent, "null"))
                let next = fetcher.handle(
                    .outcome(ReadResult(read.resource, owner: read.owner, result: result)), at: now)
                (reads, actions) = (reads + next.reads, actions + next)
            }
            return actions
        }

        /// Acknowledges every published record, and any that the fetcher then publishes. Returns the resulting actions.
        mutating func deliver(_ actions: [Action], unless isRefused: (ProducerRecord) -> Bool = { _ in false })
            -> [Action]
        {
            let next = zip(actions.records, actions.tokens).flatMap {
                fetcher.handle(isRefused($0) ? .rejected($1) : .delivered($1), at: now)
            }
            return next.isEmpty ? [] : next + deliver(next, unless: isRefused)
        }
    }

    let follow = ReadJob.crawl(1)

    @Test func `a job is committed only once its snapshot is delivered`() {
        var harness = Harness()
        let actions = harness.receive(follow) + harness.crawl()
        #expect(actions.commits.isEmpty && actions.records.count == 1)
        #expect(harness.deliver(actions).commits == [1])
    }

    @Test func `a result from before a rebalance commits nothing`() {
        var harness = Harness()
        let actions = harness.receive(follow) + harness.crawl()
        _ = harness.fetcher.handle(.revoked([harness.topicPartition]), at: harness.now)
        _ = harness.fetcher.handle(.assigned([harness.topicPartition]), at: harness.now)
        #expect(harness.deliver(actions).commits.isEmpty)
    }

    @Test func `a backlog of hours costs one crawl`() {
        var harness = Harness()
        for minute in 0..<90 { _ = harness.receive(follow, issuedAt: stamp(Double(minute))) }
        #expect(harness.deliver(harness.crawl()).commits.last == 90)
        #expect(harness.crawl().isEmpty && harness.asked.sorted() == [1, 2, 3, 4])
    }

    @Test func `jobs that have not begun are taken to be as large as the others`() {
        var harness = Harness()
        _ = harness.receive(follow)
        _ = harness.deliver(harness.crawl())
        for id in 10..<20 { _ = harness.receive(.crawl(ItemID(id)!)) }
        #expect(harness.fetcher.readsLeft == 10 * 4)
    }

    @Test(
        arguments: [(.item, 4, [4]), (.parent, 4, [4, 2]), (.story, 4, [4, 2, 1]), (.replies, 2, [2, 4])]
            as [(ReadJob.Reach, ItemID, [ItemID])])
    func `a job reads as far as its reach, and no further`(reach: ReadJob.Reach, id: ItemID, read: [ItemID]) {
        var harness = Harness()
        let actions = harness.receive(ReadJob([id], reach: reach, priority: .news)) + harness.crawl()
        #expect(harness.asked == read && actions.batches.map { $0.reads.map(\.id) } == [read])
    }

    @Test(arguments: [ReadJob.Reach.story, .replies])
    func `items that form a loop are each read once`(reach: ReadJob.Reach) {
        var harness = Harness()
        harness.site = [item(1, kids: [2, 2, 1], parent: 2), item(2, kids: [1], parent: 1)]
        let actions = harness.receive(ReadJob([1], reach: reach, priority: .repair)) + harness.crawl()
        #expect(harness.asked == [1, 2] && actions.batches.map(\.isLast) == [true])
    }

    @Test func `a hole delays no news, while a crawl waits for it`() {
        func budgets(of job: ReadJob) -> Set<Duration> {
            var harness = Harness { $0.retryFor = .seconds(30) }
            return Set((harness.receive(job) + harness.crawl()).reads.map(\.retryBudget))
        }
        #expect(budgets(of: ReadJob([9], reach: .parent, priority: .news)) == [ItemsTask.newsRetryBudget])
        #expect(budgets(of: follow) == [.seconds(30)])
    }

    @Test func `an item that cannot be read is in the answer, with why`() {
        var harness = Harness()
        harness.site.removeLast()
        let reads = (harness.receive(follow) + harness.crawl()).batches.flatMap(\.reads)
        #expect(reads.count == 4 && reads.filter { $0.item == nil } == [ItemRead(4, outcome: .failed(reason: "null"))])
    }

    @Test func `a long answer is sent in order, each part once the one before is delivered`() {
        var harness = Harness { $0.maxBatchBytes = 4000 }
        let text = String(repeating: "x", count: 1000)
        harness.site = (1...12).map { item(ItemID($0)!, kids: $0 < 12 ? [ItemID($0 + 1)!] : [], text: text) }
        let first = harness.receive(follow) + harness.crawl()
        #expect(first.batches.count == 1)
        let batches = (first + harness.deliver(first)).batches
        #expect(batches.map(\.isLast) == [false, false, true])
        #expect(batches.flatMap(\.reads).map(\.id.rawValue) == Array(1...12))
    }

    @Test func `a refused snapshot is sent in halves, and an item that never fits is a failure`() {
        var harness = Harness()
        harness.site[1].text = String(repeating: "x", count: 5000)
        let isRefused: (ProducerRecord) -> Bool = { $0.value!.count > 1000 }
        let first = harness.receive(follow) + harness.crawl()
        let accepted = (first + harness.deliver(first, unless: isRefused)).filter {
            ![$0].records.contains(where: isRefused)
        }
        let reads = accepted.batches.flatMap(\.reads)
        #expect(reads.compactMap(\.item?.id).sorted() == [1, 3, 4] && accepted.commits == [1])
        #expect(reads.filter { $0.item == nil } == [ItemRead(2, outcome: .failed(reason: ActiveTask.tooLarge))])
        #expect(accepted.batches.count(where: \.isLast) == 1 && accepted.batches.last?.isLast == true)
    }

    @Test func `a job makes no more reads than it is allowed`() {
        var harness = Harness()
        var job = follow
        job.maxReads = 2
        let actions = harness.receive(job) + harness.crawl()
        #expect(harness.asked == [1, 2] && actions.batches.map(\.isLast) == [true])
    }

    @Test func `the limit on a thread's size also stops reads of siblings that are already queued`() {
        let kids = (2...800).map { ItemID($0)! }
        let text = String(repeating: "x", count: ThreadLimits.maxBytes / 64)
        var task = ItemsTask(follow, retryFor: .zero)
        func absorb(_ item: Item) -> TaskStep {
            task.absorb(ReadResult(.item(item.id), result: .success(.item(item, readAt: stamp(0)))), at: t0)
        }
        #expect(absorb(item(1, kids: kids)).reads.count == kids.count)
        let steps = kids.prefix(64).map { absorb(item($0, text: text, parent: 1)) }
        #expect(steps.firstIndex(where: \.isLast) == 63 && steps[63].cancelsReads && steps[63].warning != nil)
    }

    @Test(arguments: [30.0, -3600])
    func `a read is stamped just after its job, whatever the fetcher's own clock says`(skewSeconds: Double) {
        var harness = Harness()
        harness.now.wall = harness.now.wall + .seconds(skewSeconds)
        let reads = (harness.receive(follow, issuedAt: stamp(100)) + harness.crawl()).batches.flatMap(\.reads)
        #expect(reads.count == 4 && reads.allSatisfy { $0.stamp > stamp(100) && $0.stamp < stamp(101) })
    }

    @Test func `a small thread goes before a large one that was asked for later`() {
        #expect(Priority(.listed, cohort: 1, size: 3) < Priority(.listed, cohort: 2, size: 1000))
        #expect(Priority(.listed, cohort: 1, size: 1000) < Priority(.listed, cohort: 1, size: 3))
    }

    @Test func `junk is set aside, and the jobs that an earlier release left are skipped quietly`() throws {
        var harness = Harness()
        func receive(_ value: [UInt8], offset: Offset) -> [Action] {
            harness.fetcher.handle(
                .record(ConsumerRecord(topicPartition: harness.topicPartition, offset: offset, key: nil, value: value)),
                at: t0)
        }
        let released = try FormatTests.records("jobs")
        let skipped = released.enumerated().flatMap { receive($1, offset: $0) }
        #expect(skipped.letters.isEmpty && skipped.commits.last == released.count)
        let junk = receive("junk".bytes, offset: released.count)
        #expect(junk.letters.count == 1 && junk.commits.isEmpty && harness.crawl().isEmpty)
    }

    @Test(arguments: seeds)
    func `the commit never passes an unfinished record, and reaches the end`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        var (ledger, open, last, committed): (OffsetTracker, [PendingOffset], Offset, Offset) = (
            OffsetTracker(), [], -1, 0
        )
        for step in 0..<400 {
            if step < 200, random.chance(0.6) {
                last += random.number(in: 1...3)
                open.append(ledger.received(last, from: TopicPartition("t", 0)))
            } else if !open.isEmpty, let next = ledger.finished(open.remove(at: random.number(in: 0...open.count - 1)))
            {
                #expect(next > committed && open.allSatisfy { $0.offset >= next })
                committed = next
            }
        }
        #expect(committed == last + 1)
    }
}
