import Demo
import Glibc
import HTTP
import JSON
import Platform
import Primitives
import TestSupport

/// `threadmill serve` on a rig's store.
private struct ServedReader {
    let process: ChildProcess
    let base: String
    let began = Instant.now

    init(_ rig: Rig) async throws {
        let process = try rig.start("serve --listen 127.0.0.1:0")
        self.process = process
        base = try await eventually("the reader's address") {
            process.stderr.firstMatch(of: /http:\/\/[0-9.:]+/).map { String($0.0) }
        }
    }

    func get(_ path: String) -> [UInt8]? { body(at: base + path) }

    func json(_ path: String) -> JSONValue { get(path).flatMap { try? JSONValue(parsing: $0) } ?? .null }

    /// The seconds from its start.
    @discardableResult func awaitIndex() async throws -> Double {
        try await until("the index", within: .hours(1), every: .milliseconds(100)) {
            json("/api/sources")["indexing"] == .bool(false)
        }
        return (.now - began).inSeconds
    }

    func milliseconds(for path: String) throws -> Double {
        let began = Instant.now
        guard get(path) != nil else { throw Failure(.fatal, cause: "\(path) failed.", remedy: "") }
        return (.now - began).inSeconds * 1000
    }

    /// A client that asks for the path, and reads none of the reply.
    func stall(on path: String, headers: String) -> Int32 {
        let client = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
        var (size, address) = (Int32(4096), sockaddr_in())
        setsockopt(client, SOL_SOCKET, SO_RCVBUF, &size, 4)
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = UInt16(base.split(separator: ":")[2])?.bigEndian ?? 0
        address.sin_addr.s_addr = inet_addr("127.0.0.1")
        _ = withUnsafeBytes(of: address) {
            connect(client, $0.bindMemory(to: sockaddr.self).baseAddress, socklen_t($0.count))
        }
        Files.writeAll("GET \(path) HTTP/1.1\r\nHost: localhost\r\n\(headers)\r\n".bytes, to: client)
        return client
    }
}

extension Benchmark {
    /// The reader on a large store that has its index.
    func queries(on rig: Rig) async throws {
        let reader = try await ServedReader(rig)
        try await reader.awaitIndex()
        var random = SeededRandom(seed: 1)
        let stories =
            reader.json("/api/items?where=type:story&limit=500")["items"].elements?.compactMap(\.["id"].int) ?? []
        // From the commonest word, through those of any subject, to one that is nowhere.
        let single = [0, 40, 150, 400, 900, 2000, 5000, 9000, 30_000, 200_000].map(Vocabulary.word(rank:))
        let (common, usual, rare) = (single[2], single[4], single[6])
        let words = single + ["\(common) \(usual)", "\(usual) \(rare)", "\(single[1]) \(rare)", "nothingatall"]
        let filters =
            words + [
                "by:\(Vocabulary.name(rank: 0))", "to:\(Vocabulary.name(rank: 500))",
                "domain:\(Vocabulary.domain(rank: 3))",
                "type:story score>=100", "title:\(usual)", "\"\(usual) \(rare)\"",
                "\(rare.prefix(4))* OR \(usual) -\(common)",
                "after:2024-02-01 before:2024-02-08", "comments>50 the", "depth=0", "thread:\(stories[0])", "rank<=30",
                "thread_title:\(usual) \(common)",
            ]
        let kinds: [(name: String, path: () -> String)] = [
            (
                "filters",
                { "/api/items?where=\(random.pick(filters).asURLComponent)&offset=\(random.pick([0, 0, 50]))" }
            ),
            (
                "sorted searches",
                { "/api/items?where=\(random.pick(words).asURLComponent)&sort=\(random.pick(["new", "old", "top"]))" }
            ),
            (
                "days",
                { "/api/items?where=\("type:story on:2024-02-\(random.number(in: 10...28))".asURLComponent)&sort=top" }
            ),
            (
                "searches of threads",
                { "/api/search?q=\(random.pick(words).asURLComponent)\(random.pick(["", "&in=title", "&offset=50"]))" }
            ),
            (
                "Algolia's searches",
                {
                    "/api/v1/\(random.pick(["search", "search_by_date"]))?query=\(random.pick(words + [""]).asURLComponent)"
                        + random.pick(["", "&tags=story", "&tags=comment", "&tags=story&numericFilters=points%3E100"])
                }
            ),
            (
                "pages",
                { random.pick(["/api/threads/", "/api/v1/items/", "/api/items/"]) + String(random.pick(stories)) }
            ),
        ]
        for kind in kinds {
            let times = try (0..<400).map { _ in try reader.milliseconds(for: kind.path()) }.sorted()
            row(
                "Its \(kind.name)", "95% within \(spread([times[380]], places: 1)) ms",
                "median \(spread([times[200]], places: 1)) ms")
        }
        row("Its peak memory", "\(Int(reader.process.megabytes("VmHWM"))) MB", "for all of these")
    }

    /// The reader on a thread of 5,000 comments, and on one of 1,000.
    func reader() async throws {
        var world = DemoWorld(seed: 1, time: WallTime.now.unixSeconds)
        let story = world.addStory(comments: 5000)
        let others = (0..<7).map { _ in world.addStory(comments: 1000) }
        let rig = try Rig(world: world)
        try await rig.start("run --once").finish()
        let reader = try await ServedReader(rig)
        try await reader.awaitIndex()

        // Each is asked for once, so none comes from the reader's cache.
        let reads = try others.map { try reader.milliseconds(for: "/api/threads/\($0)") }
        row("Reader: a thread of 1,000 comments from the store", "\(spread(reads, places: 1)) ms", "")

        var (costs, writes): ([Double], [Double]) = ([], [])
        for _ in 0..<7 {
            let (cpu, written) = (reader.process.cpuSeconds, reader.process.bytesWritten)
            let comment = rig.upstream.update { $0.world.addComment(under: story) }
            try await rig.start("run --once").finish()
            try await until("the new comment", every: .milliseconds(100)) {
                reader.json("/api/items?limit=1")["items"].elements?.first?["id"].int == comment
            }
            costs.append((reader.process.cpuSeconds - cpu) * 1000)
            writes.append(Double(reader.process.bytesWritten - written) / 1000)
        }
        row(
            "Reader: a new comment in a thread of 5,000", "\(spread(costs, places: 0)) ms of CPU",
            "\(spread(writes, places: 0)) kB written")

        let clients = (0..<300).map {
            reader.stall(on: "/api/threads/\(story)", headers: $0 % 2 == 0 ? "" : "Accept-Encoding: gzip\r\n")
        }
        defer { for client in clients { close(client) } }
        let health = try reader.milliseconds(for: "/healthz")
        for client in clients { waitUntilReadable([client], atMost: .seconds(30)) }
        row(
            "Reader: 300 slow clients of its \(rig.size(of: "hn/threads/\(story).json") / 1000) kB",
            "\(Int(reader.process.megabytes("VmHWM"))) MB", "`/healthz` in \(spread([health], places: 0)) ms")
    }

    /// The write-ahead log, while a backfill writes and the reader is never without a long query.
    func logBesideReaders() async throws {
        let (rig, ids) = try Self.rig(past: 180_000)
        let backfill = try rig.start("backfill --store-only --rate unlimited --ids \(ids.lowerBound)-\(ids.upperBound)")
        try await until("the store") { rig.json("status.json")["held"]["items"].int ?? 0 > 0 }
        let base = try await ServedReader(rig).base
        let stop = StopSignal()
        defer { stop.raise() }
        for route in ["items", "counts"] {
            let url = "\(base)/api/\(route)?where=\("\"of the\"".asURLComponent)\(route == "counts" ? "&by=day" : "")"
            startThread(named: route) { while !stop.isRaised { _ = body(at: url) } }
        }
        var largest = 0
        try await until("the backfill", within: .minutes(10), every: .milliseconds(20)) {
            largest = max(largest, rig.size(of: ".state/store.sqlite-wal"))
            return rig.json("status.json")["archive"]["under_way"] == .bool(false)
        }
        let ending = try await backfill.finish()
        row(
            "The store's log, under a backfill beside busy readers", "\(largest >> 20) MiB at most",
            "\(Int(Double(ids.count) / ending.wallSeconds).grouped) items a second")
    }
}
