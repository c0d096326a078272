import Basics
import Foundation
import HTTPClient
import HTTPTypes
import JSON
import Platform
import Reader
import TestSupport

extension Benchmark {
    func reader() async throws {
        let world = Self.world(stories: 5000)
        let rig = try Rig(world: world)
        try await rig.start("run --once").finish(within: .seconds(600))
        var base = ""
        func get(_ path: String) -> [UInt8] {
            let request = HTTPRequest(url: base + path, maxBodyBytes: 64 << 20)
            let response = try? HTTPClient.perform(
                request, settings: HTTPClient.Settings(timeout: .seconds(30), userAgent: "bench")
            ).get()
            return response?.status == 200 ? response?.body ?? [] : []
        }
        func json(_ path: String) -> JSONValue { (try? JSONValue(parsing: get(path))) ?? .null }
        func start() async throws -> (server: ChildProcess, seconds: Double) {
            let (began, server) = (Instant.now, try rig.start("serve --listen 127.0.0.1:0"))
            base = try await eventually("the reader's address") {
                server.stderr.firstMatch(of: /http:\/\/[0-9.:]+/).map { String($0.0) }
            }
            try await until("the index", within: .seconds(600)) { json("/api/sources")["indexing"] == .bool(false) }
            return (server, (.now - began).inSeconds)
        }

        let first = try await start()
        var random = SeededRandom(seed: 1)
        // The demo has few words, so each is in far more comments than a real word would be.
        let queries = [
            "backup", "the", "t", "ti", "time zones", "grandmother cafe", "quarter", "dns lookup", "fuzz",
            "nothingatall", "353",
        ]
        let kinds: [(name: String, path: () -> String)] = [
            (
                "searches",
                {
                    "/api/search?q=\(random.pick(queries).percentEncoded)\(random.pick(["", "&in=title", "&offset=50"]))"
                }
            ),
            (
                "pages",
                {
                    random.chance(0.5)
                        ? "/api/lists/top?offset=\(random.number(in: 0...4900))"
                        : "/api/threads/\(random.pick(world.top))"
                }
            ),
        ]
        for kind in kinds {
            let times = try (0..<400).map { _ in
                let (path, began) = (kind.path(), Instant.now)
                guard !get(path).isEmpty else { throw Failure(.fatal, cause: "\(path) failed.", remedy: "") }
                return (.now - began).inSeconds * 1000
            }.sorted()
            row(
                "Reader, 5,000 threads: \(kind.name)", "95% within \(spread([times[380]], places: 1)) ms",
                "median \(spread([times[200]], places: 1)) ms")
        }

        let path = "hn/threads/\(world.top.max { world.subtree($0).count < world.subtree($1).count } ?? 0).json"
        let changed = rig.json(path).setting("title", to: .string("Zeppelins")).jsonBytes
        let began = Instant.now
        try Files.replace("\(rig.out)/\(path)", with: changed)
        try await until("the change") { json("/api/search?q=zeppelins")["total"].int == 1 }
        row(
            "Reader: the largest file changes", "searchable in \(spread([(.now - began).inSeconds])) s",
            "peak memory \(Int(first.server.megabytes("VmHWM"))) MB")
        first.server.signal(SIGTERM)
        try await first.server.finish()
        row(
            "Reader: restart", "\(spread([try await start().seconds])) s to a current index",
            "\(spread([first.seconds], places: 1)) s the first time")
    }
}
