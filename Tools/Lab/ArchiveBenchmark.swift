import Demo
import Glibc
import HTTP
import JSON
import Platform
import Primitives
import TestSupport

extension Benchmark {
    /// A large store: what it costs to import, to ask and to start on. `ITEMS` sets its size.
    func archive() async throws {
        let (rig, ids) = try Self.rig(past: Platform.Process.environment["ITEMS"].flatMap { Int($0) } ?? 1_000_000)
        try await compareImport(of: ids, into: rig)
        try await startPipeline(on: rig)
        try await queries(on: rig)
    }

    /// Its rivals are in Python, so a script measures it.
    private func compareImport(of ids: ClosedRange<Int>, into rig: Rig) async throws {
        let path = rig.folder.path + "/dump.jsonl"
        let world = rig.upstream.update { $0.world }
        var bytes = 0
        for first in stride(from: ids.lowerBound, through: ids.upperBound, by: DemoPast.blockSize) {
            let items = (first..<first + DemoPast.blockSize).compactMap(world.item)
            let lines = items.map { $0.jsonText + "\n" }.joined().bytes
            try Files.write(lines, to: path, from: bytes)
            bytes += lines.count
        }
        let script = try ChildProcess(
            [".build/venv/bin/python", "Tools/compare.py", Rig.binary, path, rig.out, Vocabulary.word(rank: 900)],
            loggingTo: rig.folder.path)
        guard try await script.finish(within: .hours(3)).status == 0 else {
            throw Failure(.fatal, cause: "The comparison failed: \(script.stdout)\(script.stderr)", remedy: "")
        }
        say(script.stdout.trimmed)
        try Files.remove(path)
    }

    private func startPipeline(on rig: Rig) async throws {
        let (spare, address) = try ListenAddress.anyLoopbackPort.listen()
        close(spare)
        let began = Instant.now
        let run = try rig.start("run --listen \(address)")
        try await until("readiness", within: .minutes(10)) { body(at: "http://\(address)/readyz") != nil }
        let ready = (.now - began).inSeconds
        try await until("the first pass", within: .minutes(10)) { run.stderr.contains("Following changes") }
        let passed = (.now - began).inSeconds
        try await Task.sleep(for: .seconds(2))
        let idle = try await run.shareOfCore(over: .seconds(20))
        row(
            "The pipeline on it",
            "Ready in \(spread([ready])) s, first pass of 30 stories done in \(spread([passed])) s",
            "then \(spread([idle * 100], places: 1))% of a core, \(Int(run.megabytes("VmHWM"))) MB")
        run.signal(SIGTERM)
        try await run.finish()
    }
}
