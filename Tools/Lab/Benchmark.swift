import Demo
import Foundation
import JSON
import Markup
import Platform
import Primitives
import TestSupport

/// Measures the release binary against the demo upstream, which shares the machine with it.
struct Benchmark {
    static let concurrency = 256
    static let latency = Duration.milliseconds(30)

    let plots: String

    func run() async throws {
        say("| Work | Measured | Beside |\n|---|---|---|")
        let sections: [(name: String, measure: () async throws -> Void)] = [
            ("crawl", frontPage), ("tls", overTLS), ("scale", fetchers), ("growth", growth), ("live", live),
            ("parsers", parsers),
            ("rhythm", rhythm), ("backfill", backfills), ("shapes", shapes), ("archive", archive), ("alerts", alerts),
            ("reader", reader),
            ("log", logBesideReaders),
        ]
        let wanted = Platform.Process.environment["ONLY"]?.split(separator: ",").map(String.init)
        for section in sections where wanted?.contains(section.name) ?? true { try await section.measure() }
    }

    func row(_ work: String, _ measured: String, _ beside: String) { say("| \(work) | \(measured) | \(beside) |") }

    /// The median, and the range around it.
    func spread(_ values: [Double], places: Int = 2) -> String {
        let sorted = values.sorted().map { String(format: "%.\(places)f", $0) }
        return sorted.count == 1 ? sorted[0] : "\(sorted[sorted.count / 2]) (\(sorted[0])–\(sorted[sorted.count - 1]))"
    }

    static func world(stories: Int) -> DemoWorld {
        .frontPage(stories: stories, seed: 1, time: WallTime.now.unixSeconds)
    }

    func limit(items: Int, concurrency: Int = concurrency) -> Double {
        Double(items) * Self.latency.inSeconds / Double(concurrency)
    }

    /// One `run --once`, which counts only if it did all the work.
    private func crawl(_ rig: Rig, items: Int) async throws -> ChildProcess.Ending {
        let before = rig.upstream.update { $0.itemRequests }
        let process = try rig.start("run --once")
        let ending = try await process.finish(within: .seconds(600))
        let (requests, stories) = rig.upstream.update { ($0.itemRequests - before, $0.world.top.count) }
        // The site's 16 newest items and their parents are also read by ID.
        guard ending.status == 0, (items...items + 32).contains(requests), rig.threadFiles == stories else {
            throw Failure(
                .fatal, cause: "A crawl of \(items) items made \(requests) requests: \(process.stderr)", remedy: "")
        }
        return ending
    }

    private func frontPage() async throws {
        let world = Self.world(stories: 500)
        let (items, limit) = (world.items.count, limit(items: world.items.count))
        var (cold, warm, rewritten): ([ChildProcess.Ending], [ChildProcess.Ending], Int) = ([], [], 0)
        for _ in 0..<5 {
            let rig = try Rig(world: world, latency: Self.latency)
            func stamps() -> [Files.Stamp?] {
                (world.top.map { "threads/\($0)" } + ["lists/top"]).map { Files.stamp(of: "\(rig.out)/hn/\($0).json") }
            }
            cold.append(try await crawl(rig, items: items))
            let before = stamps()
            warm.append(try await crawl(rig, items: items))
            rewritten += zip(before, stamps()).count { $0 != $1 }
        }
        let rig = try Rig(world: world, latency: Self.latency)
        let plain = try await ChildProcess(
            [Rig.binary + "-lab", "baseline", rig.url + "/v0"], loggingTo: rig.folder.path
        )
        .finish(within: .seconds(600))
        func perItem(_ ending: ChildProcess.Ending) -> Double { ending.cpuSeconds / Double(items) * 1e6 }
        row(
            "Cold front page, \(items.counting("item"))",
            "\(spread(cold.map { $0.wallSeconds / limit })) × the limit of \(spread([limit])) s",
            "`URLSession`, only crawling: \(spread([plain.wallSeconds / limit])) ×")
        row("CPU an item", "\(spread(cold.map(perItem), places: 0)) µs", "`URLSession`: \(Int(perItem(plain))) µs")
        row(
            "Peak memory", "\(spread(cold.map(\.peakMegabytes), places: 0)) MB",
            "`URLSession`: \(Int(plain.peakMegabytes)) MB")
        row(
            "Second run, nothing changed",
            "\(spread(zip(warm, cold).map { $0.wallSeconds / $1.wallSeconds })) × the first",
            "\(rewritten) documents written")
    }

    private func overTLS() async throws {
        let folder = try ScratchFolder()
        let (certificate, key) = ("\(folder.path)/certificate.pem", "\(folder.path)/key.pem")
        let request =
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
        try await ChildProcess(
            request.split(separator: " ").map(String.init) + ["-keyout", key, "-out", certificate],
            loggingTo: folder.path
        ).finish()
        let identity = try (
            String(contentsOfFile: certificate, encoding: .utf8), String(contentsOfFile: key, encoding: .utf8)
        )
        // With the system's certificates too, so that loading them is paid for as it would be.
        let system = (try? Files.read("/etc/ssl/certs/ca-certificates.crt", maxBytes: 8 << 20)) ?? []
        try Files.replace("\(folder.path)/bundle.pem", with: system + identity.0.bytes)
        let world = Self.world(stories: 500)
        var runs: [ChildProcess.Ending] = []
        for _ in 0..<3 {
            let rig = try Rig(world: world, latency: Self.latency, identity: identity)
            rig.environment["THREADMILL_CA_FILE"] = "\(folder.path)/bundle.pem"
            runs.append(try await crawl(rig, items: world.items.count))
        }
        let cpu = spread(runs.map { $0.cpuSeconds / Double(world.items.count) * 1e6 }, places: 0)
        row(
            "The same over TLS", "\(spread(runs.map { $0.wallSeconds / limit(items: world.items.count) })) × the limit",
            "\(cpu) µs an item, \(spread(runs.map(\.peakMegabytes), places: 0)) MB")
    }

    private func fetchers() async throws {
        var world = DemoWorld(seed: 1, time: WallTime.now.unixSeconds)
        for _ in 0..<600 { world.addStory(comments: 12) }
        var points: [(x: Double, y: Double)] = []
        for count in [1, 2, 4, 8] {
            let rig = try Rig(world: world, latency: Self.latency)
            try await rig.startBroker()
            try rig.start("materialize")
            let fetchers = try (0..<count).map { _ in try rig.start("fetch --concurrency 16") }
            try await until("the group to settle") { fetchers.allSatisfy { $0.stderr.contains("Took \(96 / count) ") } }
            let began = Instant.now
            try await rig.start("produce --once").finish()
            try await until("every thread") { rig.threadFiles == world.top.count }
            points.append((Double(count), (.now - began).inSeconds))
        }
        let gains = points.dropFirst().map { spread([points[0].y / $0.y]) }
        row("2, 4 and 8 fetchers against 1", gains.joined(separator: ", ") + " × as fast", "16 requests in flight each")
        let ideal = (1...8).map { (Double($0), limit(items: world.items.count, concurrency: 16 * $0)) }
        try save(
            Plot(
                title: "Time against fetchers", xLabel: "fetchers", yLabel: "seconds for 7,800 items",
                lines: [("measured", points), ("the limit", ideal)]), as: "fetchers")
    }

    private func growth() async throws {
        var runs: [(stories: Double, ending: ChildProcess.Ending)] = []
        for stories in [500, 1500, 5000] {
            let world = Self.world(stories: stories)
            var (rig, endings): (Rig, [ChildProcess.Ending]) = (try Rig(world: world), [])
            for round in 1...3 {
                if round > 1 { rig = try Rig(world: world) }
                endings.append(try await crawl(rig, items: world.items.count))
            }
            runs.append((Double(stories), endings.sorted { $0.cpuSeconds < $1.cpuSeconds }[1]))
            guard stories == 5000 else { continue }
            let files = world.top.reduce(0) { $0 + rig.size(of: "hn/threads/\($1).json") }
            row(
                "Disk an item", "\(files / world.items.count) B in files",
                "\(rig.size(of: ".state/store.sqlite") / world.items.count) B in the store")
        }
        let cpu = runs.map { ($0.stories, $0.ending.cpuSeconds / runs[0].ending.cpuSeconds) }
        let memory = runs.map { ($0.stories, $0.ending.peakMegabytes / runs[0].ending.peakMegabytes) }
        row(
            "Ten times the stories", "\(spread([cpu[2].1])) × the CPU, \(spread([memory[2].1])) × the memory",
            "\(Int(runs[2].ending.peakMegabytes)) MB, with the embedded broker")
        let lines = [
            ("CPU", cpu), ("peak memory", memory), ("in proportion", runs.map { ($0.stories, $0.stories / 500) }),
        ]
        try save(
            Plot(title: "Cost against size", xLabel: "stories", yLabel: "times the cost of 500", lines: lines),
            as: "growth")
    }

    private func live() async throws {
        var world = Self.world(stories: 500)
        let large = world.addStory(comments: 5000)
        let rig = try Rig(world: world, latency: Self.latency)
        /// The process, and the share of a core that it takes once the first pass is over.
        func finishPoll(_ flags: String) async throws -> (ChildProcess, Double) {
            let run = try rig.start("run --sweep-interval 1000000 \(flags)")
            try await until("the first pass") { run.stderr.contains("Following changes") }
            try await Task.sleep(for: .seconds(2))
            return (run, try await run.shareOfCore(over: .seconds(20)))
        }
        let (usual, usualIdle) = try await finishPoll("")
        usual.signal(SIGTERM)
        try await usual.finish()
        let (run, idle) = try await finishPoll("--poll-interval 1")
        row(
            "Nothing changing, 501 threads", "\(spread([usualIdle * 100], places: 1))% of a core",
            "\(spread([idle * 100], places: 1))% with a poll each second")
        var costs: [Double] = []
        for _ in 0..<7 {
            let (path, cpu) = ("\(rig.out)/hn/threads/\(large).json", run.cpuSeconds)
            let (stamp, began) = (Files.stamp(of: path), Instant.now)
            rig.upstream.update { $0.world.addComment(under: large + 2500) }
            try await until("the new comment") { Files.stamp(of: path) != stamp }
            try await Task.sleep(for: .milliseconds(500))
            costs.append((run.cpuSeconds - cpu - idle * (.now - began).inSeconds) * 1000)
        }
        row(
            "One new comment in a thread of 5,000", "\(spread(costs, places: 0)) ms of CPU", "all workers, above idle"
        )
    }

    private func parsers() throws {
        struct Item: Codable {
            let id: Int
            let by: String?
            let time: Int?
            let text: String?
            let kids: [Int]?
        }
        func seconds(_ work: () throws -> Void) rethrows -> Double {
            try (0..<5).map { _ in try ContinuousClock().measure(work).inSeconds }.min() ?? 0
        }
        let items = Self.world(stories: 200).items.map {
            Item(id: $0, by: $1.by, time: $1.time, text: $1.text, kids: $1.kids)
        }
        let (encoder, decoder) = (JSONEncoder(), JSONDecoder())
        let data = try items.map(encoder.encode)
        let (bytes, values) = (data.map(Array.init), try data.map { try JSONValue(parsing: Array($0)) })
        let reading =
            try seconds { for item in data { _ = try decoder.decode(Item.self, from: item) } }
            / seconds { for item in bytes { _ = try JSONValue(parsing: item) } }
        let writing = try seconds { _ = try encoder.encode(items) } / seconds { _ = values.jsonBytes }
        row(
            "Our JSON against Foundation's",
            "reads \(spread([reading], places: 1)) ×, writes \(spread([writing], places: 1)) × as fast", "on items")

        let awkward = [
            "<", "&", "<a ", "<a href=\"", "<i>x", "<script>", "&#1", "<p>", "<a href=\"http://e/\">...", "<a \">",
        ]
        func cleaning(_ piece: String, bytes: Int) -> Double {
            let markup = String(repeating: piece, count: bytes / piece.utf8.count)
            return seconds { _ = CleanText(markup: markup) }
        }
        let (small, large) = (
            awkward.map { cleaning($0, bytes: 16 << 10) }, awkward.map { cleaning($0, bytes: 1 << 20) }
        )
        row(
            "Cleaning 1 MiB of awkward markup, \(awkward.count) kinds",
            "\(spread(large.map { $0 * 1000 }, places: 0)) ms",
            "\(spread(zip(large, small).map(/), places: 0)) × the time of 16 KiB; linear is 64, quadratic 4,096")
    }

    private func save(_ plot: Plot, as name: String) throws {
        try Files.replace("\(plots)/\(name).svg", with: plot.svg.bytes)
    }
}
