import Feeds
import Model
import Primitives
import Requests
import Runners
import Sites
import Testing

func sites(feeds: [FeedDefinition] = []) -> ConfiguredSites {
    ConfiguredSites(
        hackerNews: address("http://hn.test/v0/"), xkcd: address("http://xkcd.test"),
        algolia: address("http://algolia.test"), feeds: feeds)
}

struct RequestPoolTests {
    private func pool(concurrency: Int = 8) -> RequestPool {
        RequestPool(sites: sites(), concurrency: concurrency, mode: .continuous, seed: 1)
    }

    private func ok(_ body: String) -> HTTPResult { .success(HTTPResponse(body: body.bytes)) }

    /// Runs the pool until it has nothing left, answering each request at once.
    private func run(_ reads: [Read], answer: (HTTPRequest, Instant) -> HTTPResult) -> (
        requests: [Instant], outcomes: [ReadResult]
    ) {
        var (pool, now, requests, outcomes): (RequestPool, Instant, [Instant], [ReadResult]) = (pool(), start, [], [])
        for read in reads { pool.add(read, at: now) }
        while now != .distantFuture {
            outcomes += pool.advance(to: now)
            while let (ticket, request) = pool.next(at: now, stamp: .distantPast) {
                requests.append(now)
                outcomes += [pool.finish(ticket, with: answer(request, now), at: now).outcome].compactMap { $0 }
            }
            now = max(now, pool.nextWake(after: now))
        }
        return (requests, outcomes)
    }

    @Test(arguments: [
        "null", "<html>Sign in</html>", "{\"id\": 2}", "{\"id\": 1, \"kids\": [\"x\"]}", "{\"id\": 1", "",
    ])
    func `a reply that is not that item is retried for as long as allowed, and no longer`(body: String) {
        let (requests, outcomes) = run([Read(.item(1), retryBudget: .seconds(30))]) { _, _ in ok(body) }
        #expect((8...18).contains(requests.count) && requests.last == instant(30))
        #expect(outcomes.count == 1 && (try? outcomes[0].result.get()) == nil)
    }

    @Test func `Retry-After is honoured, and ends a read that cannot wait so long`() {
        let busy = HTTPResult.success(HTTPResponse(status: 429, retryAfter: .seconds(7)))
        #expect(
            run([Read(.item(1), retryBudget: .seconds(30))]) { $1 == start ? busy : ok("{\"id\": 1}") }.requests == [
                start, instant(7),
            ])
        #expect(run([Read(.item(1), retryBudget: .seconds(5))]) { _, _ in busy }.requests == [start])
    }

    @Test(arguments: [
        HTTPResult.failure(.tooLarge), .success(HTTPResponse(body: Array(repeating: 0x5B, count: 1000))),
        .success(HTTPResponse(status: 302, location: "http://hn.test:81/")),
        .success(HTTPResponse(status: 302, location: "http://hn.test@other.test/")),
        .success(HTTPResponse(status: 307, location: "file:///etc/passwd")),
    ])
    func `a huge, deep or foreign reply is refused at once`(result: HTTPResult) {
        let (requests, outcomes) = run([Read(.item(1), retryBudget: .seconds(30))]) { _, _ in result }
        #expect(requests.count == 1)
        #expect(throws: ReadFailure.self) { try outcomes[0].result.get() }
    }

    @Test func `a redirect within the origin is followed, but not forever`() {
        let moved = HTTPResult.success(HTTPResponse(status: 301, location: "http://HN.test:80/new"))
        #expect(
            run([Read(.item(1), retryBudget: .zero)]) { request, _ in
                request.url.hasSuffix("/new") ? ok("{\"id\": 1}") : moved
            }.requests.count == 2)
        #expect(
            run([Read(.item(1), retryBudget: .seconds(30))]) { _, _ in moved }.requests.count == RequestPool
                .maxRedirects
                + 1)
    }

    @Test func `a source that is down gets a few probes, and everything once it is back`() {
        let reads = (1...1000).map { Read(.item(ItemID($0)!), retryBudget: .seconds(30)) }
        let (requests, outcomes) = run(reads) { request, now in
            now < instant(20)
                ? .failure(.unreachable("down")) : ok("{\"id\": \(request.url.dropFirst(23).dropLast(5))}")
        }
        #expect(requests.count { $0 < instant(20) } < 25)
        #expect(outcomes.count { (try? $0.result.get()) != nil } == 1000)
    }

    @Test(arguments: [1...40, 1...300, 100...399])
    func `a run of broken items costs no healthy one`(broken: ClosedRange<Int>) {
        let (_, outcomes) = run((1...400).map { Read(.item(ItemID($0)!), retryBudget: .seconds(2)) }) { request, _ in
            let id = Int(request.url.dropFirst(23).dropLast(5))!
            return broken.contains(id) ? .success(HTTPResponse(status: 500)) : ok("{\"id\": \(id)}")
        }
        #expect(outcomes.count { (try? $0.result.get()) != nil } == 400 - broken.count)
    }

    @Test(arguments: [20.0, 100, 1000], [429, 403])
    func `a site with a rate limit is read whole, near that rate, and has to refuse few`(limit: Double, status: Int) {
        let count = Int(limit) * 30
        var (tokens, filledAt, refused) = (limit, start, 0)
        let (requests, outcomes) = run((1...count).map { Read(.item(ItemID($0)!), retryBudget: .seconds(30)) }) {
            request, now in
            tokens = min(limit, tokens + (now - filledAt).inSeconds * limit)
            filledAt = now
            guard tokens >= 1 else {
                refused += 1
                return .success(HTTPResponse(status: status))
            }
            tokens -= 1
            return ok("{\"id\": \(request.url.dropFirst(23).dropLast(5))}")
        }
        #expect(outcomes.count { (try? $0.result.get()) != nil } == count)
        #expect(refused < count / 8 && requests.last! < instant(50))
    }

    @Test func `a picture in another format is not asked for twice`() {
        let read = Read(.picture(url: "http://xkcd.test/a.svg"), from: XKCD.id, retryBudget: .seconds(30))
        #expect(run([read]) { _, _ in ok("<?xml version=\"1.0\"?><svg/>") }.requests.count == 1)
    }

    @Test func `a login page after other failures does not pass for a file that is no picture`() throws {
        let read = Read(.picture(url: "http://xkcd.test/a.png"), from: XKCD.id, retryBudget: .seconds(30))
        var replies = [.failure(.timedOut), .failure(.timedOut), ok("<html>"), ok("GIF89a")][...]
        #expect(
            try run([read]) { _, _ in replies.removeFirst() }.outcomes[0].result.get()
                == .picture(Picture("GIF89a".bytes)!))
        let (requests, outcomes) = run([read]) { _, _ in ok("<html>") }
        let failure = #expect(throws: ReadFailure.self) { try outcomes[0].result.get() }
        #expect(requests.count == RequestPool.maxNotPictures && failure?.kind == .permanent)
    }

    @Test func `a search is never asked more than three times`() {
        let (requests, _) = run(SearchTask(query: SearchQuery("c++ \"x\""), retryBudget: .seconds(30)).begin().reads) {
            request, _ in
            #expect(request.url.contains("query=c%2B%2B%20%22x%22&"))
            return .success(HTTPResponse(status: 500))
        }
        #expect(requests.count == 3)
    }

    @Test(arguments: seeds)
    func `every read ends exactly once, within each source's share of the slots`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let concurrency = random.pick([1, 4, 100])
        var (pool, now, flying, ended): (RequestPool, Instant, [(ticket: Int, isComic: Bool)], [TaskID]) = (
            pool(concurrency: concurrency), start, [], []
        )
        var lastOwner = TaskID()
        let owners = (0..<200).map { _ in lastOwner.next() }
        for owner in owners {
            let priority = Priority(.listed, size: random.number(in: 0...3))
            let (resource, site) = random.pick([(Resource.item(1), SiteID.hackerNews), (.latestComic, XKCD.id)])
            var read = Read(resource, from: site, priority: priority, retryBudget: .seconds(2))
            read.owner = owner
            pool.add(read, at: now)
        }
        while !flying.isEmpty || pool.hasWork(at: now) || pool.nextWake(after: now) != .distantFuture {
            now = now + .milliseconds(20)
            ended += pool.advance(to: now).map(\.owner)
            while let (ticket, request) = pool.next(at: now, stamp: .distantPast) {
                flying.append((ticket, request.url.contains("xkcd")))
            }
            #expect(flying.count <= concurrency && flying.count(where: \.isComic) <= min(15, max(1, concurrency / 4)))
            guard !flying.isEmpty else { continue }
            let result = random.pick([
                ok("{\"id\": 1, \"num\": 1}"), ok("null"), .failure(.timedOut), .failure(.timedOut),
            ])
            ended += [
                pool.finish(flying.remove(at: random.number(in: 0...flying.count - 1)).ticket, with: result, at: now)
                    .outcome?.owner
            ].compactMap { $0 }
        }
        #expect(ended.sorted() == owners)
    }
}
