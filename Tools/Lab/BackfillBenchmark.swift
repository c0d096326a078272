import Demo
import Platform
import Primitives
import TestSupport

extension Benchmark {
    /// A made-up site with a past of about this many items.
    static func rig(past items: Int, latency: Duration = .zero) throws -> (rig: Rig, ids: ClosedRange<Int>) {
        var world = Self.world(stories: 30)
        let past = DemoPast(blocks: (items + DemoPast.blockSize - 1) / DemoPast.blockSize, secondsApart: 7)
        world.past = past
        return (try Rig(world: world, latency: latency), past.ids)
    }

    /// One backfill, which counts only if it read every item.
    @discardableResult func backfill(_ ids: ClosedRange<Int>, on rig: Rig) async throws -> ChildProcess.Ending {
        let process = try rig.start("backfill --rate unlimited --ids \(ids.lowerBound)-\(ids.upperBound)")
        let ending = try await process.finish(within: .hours(3))
        guard ending.status == 0, rig.upstream.update({ $0.itemRequests }) >= ids.count else {
            throw Failure(.fatal, cause: "A backfill failed: \(process.stderr)", remedy: "")
        }
        return ending
    }

    func backfills() async throws {
        var (endings, requests): ([ChildProcess.Ending], [Double]) = ([], [])
        for _ in 0..<3 {
            let (rig, ids) = try Self.rig(past: 45_000, latency: Self.latency)
            endings.append(try await backfill(ids, on: rig))
            requests.append(Double(rig.upstream.update { $0.itemRequests }) / Double(ids.count))
        }
        row(
            "Backfill of 45,000 items", "\(spread(endings.map { $0.wallSeconds / limit(items: 45_000) })) × the limit",
            "\(spread(requests, places: 3)) requests an item, \(spread(endings.map(\.peakMegabytes), places: 0)) MB")

        var seconds: [Double] = []
        for count in [1, 4] {
            let (rig, ids) = try Self.rig(past: 22_500, latency: Self.latency)
            try await rig.startBroker()
            try rig.start("materialize")
            try rig.start("produce --lists none --poll-interval 1")
            let fetchers = try (0..<count).map { _ in try rig.start("fetch --concurrency 16") }
            try await until("the group to settle") { fetchers.allSatisfy { $0.stderr.contains("Took \(96 / count) ") } }
            seconds.append(try await backfill(ids, on: rig).wallSeconds)
        }
        row(
            "Backfill: 4 fetchers against 1", "\(spread([seconds[0] / seconds[1]])) × as fast",
            "16 requests in flight each")

        var runs: [ChildProcess.Ending] = []
        for items in [45_000, 450_000] {
            let (rig, ids) = try Self.rig(past: items)
            runs.append(try await backfill(ids, on: rig))
            guard items == 450_000 else { continue }
            row(
                "Backfill: disk an item", "\(rig.size(of: ".state/store.sqlite") / ids.count) B in the store",
                "\((rig.json("status.json")["held"]["file_bytes"].int ?? 0) / ids.count) B in files")
        }
        row(
            "Backfill: ten times the range",
            "\(spread([runs[1].cpuSeconds / runs[0].cpuSeconds])) × the CPU, \(spread([runs[1].peakMegabytes / runs[0].peakMegabytes])) × the memory",
            "\(Int(runs[1].cpuSeconds / 450_000 * 1e6)) µs an item, \(Int(runs[1].peakMegabytes)) MB")
    }

    /// One thread, which a backfill enters at its last comment.
    func shapes() async throws {
        for (shape, size) in [("replies", 5000), ("depth", 1000)] {
            var runs: [ChildProcess.Ending] = []
            for comments in [size, 10 * size] {
                var world = Self.world(stories: 1)
                let story = world.addStory(comments: 0)
                var last = story
                for _ in 0..<comments { last = world.addComment(under: shape == "depth" ? last : story) }
                let rig = try Rig(world: world)
                runs.append(try await backfill(last...last, on: rig))
                guard rig.json("hn/threads/\(story).json")["comments"].elements?.count == comments else {
                    throw Failure(.fatal, cause: "A thread of \(comments) comments is not whole.", remedy: "")
                }
            }
            let (cpu, memory) = (runs[1].cpuSeconds / runs[0].cpuSeconds, runs[1].peakMegabytes / runs[0].peakMegabytes)
            row(
                "Backfill: ten times the \(shape), from \(size.grouped)",
                "\(spread([cpu])) × the CPU, \(spread([memory])) × the memory",
                "\(spread([runs[1].wallSeconds])) s, \(Int(runs[1].peakMegabytes)) MB")
        }
    }
}

extension Rig {
    func size(of path: String) -> Int { Files.stamp(of: "\(out)/\(path)")?.sizeBytes ?? 0 }
}

extension ChildProcess {
    func shareOfCore(over span: Duration) async throws -> Double {
        let (began, cpu) = (Instant.now, cpuSeconds)
        try await Task.sleep(for: span)
        return (cpuSeconds - cpu) / (.now - began).inSeconds
    }

    /// What it has sent to the disk so far.
    var bytesWritten: Int {
        let lines = ((try? Files.read("/proc/\(pid)/io", maxBytes: 4096)) ?? []).split(separator: 0x0A)
        return lines.first { $0.starts(with: "write_bytes".utf8) }.flatMap {
            Int(String(utf8: $0.filter(\.isASCIIDigit)))
        } ?? 0
    }
}
