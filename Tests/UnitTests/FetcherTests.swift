import Driver
import Kafka
import Messages
import Support
import Testing
import Upstream

@testable import Fetcher

struct FetcherTests {
    /// A fetcher with one partition, whose reads are answered from `site`.
    struct Harness {
        let source = TopicPartition(topics[.hackerNewsJobs], 0)
        var fetcher: Fetcher
        var site = [item(1, kids: [2, 3]), item(2), item(3)]
        var offset = 0
        var now = at(100)
        var asked: [ItemID] = []

        init(maxCachedItems: Int = 100) {
            fetcher = Fetcher(topics: topics, retryFor: .seconds(1), maxCachedItems: maxCachedItems)
            _ = fetcher.handle(.assigned([source]), at: now)
        }

        mutating func receive(_ order: Job.Order, issuedAt: Moment? = nil) -> [Action] {
            offset += 1
            return fetcher.handle(
                .record(received(topics.record(Job(order, issuedAt: issuedAt ?? now)), offset: offset - 1)), at: now)
        }

        /// Answers every read, and returns the other actions.
        mutating func crawl() -> [Action] {
            var actions = fetcher.handle(.tick, at: now)
            var reads = actions.reads
            while let read = reads.popLast(), case .item(let id) = read.resource {
                asked.append(id)
                var found = site.first { $0.id == id }
                found?.readAt = now
                let result =
                    found.map { Result<Reply, ReadFailure>.success(.item($0)) }
                    ?? .failure(ReadFailure(.absent, "null"))
                let next = fetcher.handle(.outcome(Outcome(read.resource, owner: read.owner, result: result)), at: now)
                (reads, actions) = (reads + next.reads, actions + next)
            }
            return actions
        }

        mutating func deliver(_ actions: [Action]) -> [Action] {
            actions.tokens.flatMap { fetcher.handle(.delivered($0), at: now) }
        }

        /// One poll, and the items that it led to reading.
        mutating func poll(touched: [ItemID] = [], parents: [ItemID: ItemID] = [:]) -> [ItemID] {
            (now, asked) = (now + .seconds(10), [])
            _ = receive(.notice(Notice(roots: [1], touched: touched, parents: parents)))
            _ = deliver(crawl())
            return asked.sorted()
        }
    }

    let follow = Job.Order.thread(1, isFollowed: true, isRequested: false)

    @Test func `a job is committed only once its snapshot is delivered`() {
        var harness = Harness()
        let actions = harness.receive(follow) + harness.crawl()
        #expect(actions.commits.isEmpty && actions.records.count == 1)
        #expect(harness.deliver(actions).commits == [1])
    }

    @Test func `a result from before a rebalance commits nothing`() {
        var harness = Harness()
        let actions = harness.receive(follow) + harness.crawl()
        _ = harness.fetcher.handle(.revoked([harness.source]), at: harness.now)
        _ = harness.fetcher.handle(.assigned([harness.source]), at: harness.now)
        #expect(harness.deliver(actions).commits.isEmpty)
    }

    @Test func `a backlog of hours costs one crawl`() {
        var harness = Harness()
        for minute in 0..<90 {
            _ = harness.receive(follow, issuedAt: at(Double(minute)))
            _ = harness.receive(.notice(Notice(roots: [1], touched: [2])), issuedAt: at(Double(minute)))
            _ = harness.deliver(harness.crawl())
        }
        #expect(harness.asked.sorted() == [1, 2, 3])
    }

    @Test func `jobs that have not begun are taken to be as large as the others`() {
        var harness = Harness()
        _ = harness.receive(follow)
        _ = harness.deliver(harness.crawl())
        for id in 10..<20 { _ = harness.receive(.thread(ItemID(id)!, isFollowed: true, isRequested: false)) }
        #expect(harness.fetcher.readsLeft == 10 * 3)
    }

    @Test func `a notice costs only what changed`() {
        var harness = Harness()
        #expect(harness.poll() == [1, 2, 3])
        #expect(harness.poll(touched: [999], parents: [3: 1, 998: 997]).isEmpty)
        #expect(harness.poll(touched: [1]) == [1])
        // The kid is readable before its parent lists it.
        #expect(harness.poll(parents: [4: 2]) == [2])
        harness.site = [item(1, kids: [2, 3]), item(2, kids: [4]), item(3), item(4)]
        #expect(harness.poll(parents: [4: 2]) == [2, 4])
        #expect(harness.poll(parents: [4: 2]).isEmpty)
        // It has moved to a thread that is not this fetcher's.
        #expect(harness.poll(parents: [4: 500]) == [2])
    }

    @Test func `a missing or delayed item is looked at again until it is there`() {
        var harness = Harness()
        harness.site = [item(1, kids: [2, 3]), item(2, text: "[delayed]")]
        _ = harness.poll()
        #expect((1...7).map { _ in harness.poll() } == [[2, 3], [], [2, 3], [], [], [2, 3], []])
        harness.site = [item(1, kids: [2, 3]), item(2), item(3)]
        #expect((1...40).flatMap { _ in harness.poll() } == [2, 3])
    }

    @Test func `a hole delays no news, and is read as soon as it is announced`() {
        var harness = Harness()
        _ = harness.poll()
        harness.site[0].kids.append(4)
        harness.now = harness.now + .seconds(10)
        _ = harness.receive(.notice(Notice(roots: [1], touched: [1])))
        let actions = harness.crawl()
        #expect(actions.reads.map(\.patience) == [Crawl.patienceInRefresh, Crawl.patienceInRefresh])
        _ = harness.deliver(actions)
        for _ in 1...10 { _ = harness.poll() }
        #expect(harness.poll(touched: [1]) == [1])
        #expect(harness.poll(touched: [4]) == [4] && harness.poll(parents: [4: 1]) == [4])
    }

    @Test func `a new hole is reported as a failure only once its time has run out`() throws {
        var harness = Harness()
        _ = harness.poll()
        harness.site[0].kids.append(4)
        let reasons = try (1...2).map { _ in
            harness.now = harness.now + .seconds(10)
            _ = harness.receive(.notice(Notice(roots: [1], touched: [1])))
            let actions = harness.crawl()
            _ = harness.deliver(actions)
            return try actions.records.compactMap { record in
                if case .thread(let read) = try Snapshot(decoding: record.value).content {
                    read.failures[4]
                } else {
                    nil
                }
            }
        }
        #expect(reasons == [[ThreadRead.stillTrying], ["null"]])
    }

    @Test func `a thread that does not fit the cache is not crawled at every poll`() {
        var harness = Harness(maxCachedItems: 2)
        #expect(harness.poll() == [1, 2, 3])
        #expect(harness.poll(touched: [2]).isEmpty)
        #expect(harness.poll(touched: [1]) == [1, 2, 3])
    }

    @Test func `notices that went to another fetcher make the cache worthless`() {
        var harness = Harness()
        _ = harness.poll()
        harness.offset += 5
        #expect(harness.poll() == [1, 2, 3])
    }

    @Test func `a very large read is split, with kids before their parents`() throws {
        var harness = Harness()
        let text = String(repeating: "x", count: 1 << 18)
        harness.site = (1...12).map { item(ItemID($0)!, kids: $0 < 12 ? [ItemID($0 + 1)!] : [], text: text) }
        let reads = try (harness.receive(follow) + harness.crawl()).records.compactMap { record in
            if case .thread(let read) = try Snapshot(decoding: record.value).content { read } else { nil }
        }
        #expect(reads.map(\.isWhole) == [false, false, true])
        #expect(reads.reversed().flatMap { $0.items.map(\.id.rawValue) } == Array(1...12))
    }

    @Test func `junk is set aside, and a job from a newer release is waited at`() {
        var harness = Harness()
        func receive(_ value: [UInt8], offset: Offset) -> [Action] {
            harness.fetcher.handle(
                .record(Received(source: harness.source, offset: offset, key: nil, value: value)), at: t0)
        }
        let junk = receive("junk".bytes, offset: 0)
        #expect(junk.letters.count == 1 && junk.commits.isEmpty)
        let newer = receive(Wire.seal(Job(follow, issuedAt: t0), family: .job, version: 2), offset: 1)
        #expect(newer.holds == 1 && newer.letters.isEmpty && newer.commits.isEmpty)
    }

    @Test(arguments: seeds)
    func `the commit never passes an unfinished record, and reaches the end`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        var (ledger, open, last, committed): (OffsetLedger, [Claim], Offset, Offset) = (OffsetLedger(), [], -1, 0)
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
