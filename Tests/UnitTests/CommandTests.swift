import HTTP
import JSON
import Observability
import Platform
import Primitives
import Synchronization
import Testing

@testable import Commands

extension Help {
    /// The table that `docs/settings.md` must hold.
    static var markdown: String {
        let rows = Settings.flags.map { flag in
            let isForAll = flag.commands.count == Command.allCases.count
            let commands = isForAll ? "all" : flag.commands.map(\.rawValue).joined(separator: ", ")
            let shown =
                flag.defaultText.map { "`\($0)`" }
                ?? (flag.shownDefault.hasPrefix("<") ? "`\(flag.shownDefault)`" : flag.shownDefault)
            return
                "| `\(flag.usage)` | \(shown) | \(commands) | \(flag.help)\(flag.isRepeatable ? " Repeatable." : "") |"
        }
        return (["| Flag | Default | Commands | Meaning |", "|---|---|---|---|"] + rows).joined(separator: "\n")
    }
}

struct CommandTests {
    @Test func `only what is near is suggested`() {
        let flags = ["--once", "--lists", "--concurrency"]
        #expect(["--since", "--top", "version"].allSatisfy { $0.nearest(among: flags + ["run"]) == nil })
        #expect(["--onec", "--list", "--Concurency"].map { $0.nearest(among: flags) } == flags.map(Optional.some))
    }

    private func configuration(_ line: String, _ environment: [String: String] = [:]) throws(Failure) -> Configuration {
        let words = line.split(separator: " ").map(String.init)
        return try Configuration(
            Arguments(Array(words.dropFirst()), for: Command(rawValue: words[0])!, environment: environment))
    }

    @Test(arguments: [
        ("run --concurency 5", "Unknown flag --concurency. Did you mean --concurrency?"),
        (
            "run --lists top,bets",
            "--lists is \"top,bets\". It must be any of top,new,best,ask,show,job, or none. Did you mean best?"
        ),
        ("run --concurrency 0", "--concurrency is \"0\". It must be a whole number from 1 to 8,192."),
        ("run --retain nan", "--retain is \"nan\"."), ("run --top", "--top needs a value"),
        ("run --hn-url ftp://user:secret@e.test", "--hn-url is wrong."),
        ("fetch --brokers b:1 --out x", "--out is not for fetch."), ("fetch", "fetch needs --brokers."),
        ("run --search .net --search NET", "--search \".net\" and \"NET\" would both be written to net.json."),
        ("dead-letters lsit --brokers b:1", "dead-letters has no \"lsit\". Did you mean list?"),
    ])
    func `a mistake names the flag, and the nearest right spelling`(line: String, message: String) {
        let failure = #expect(throws: Failure.self) { try configuration(line) }
        #expect(failure?.kind == .usage && failure?.cause.hasPrefix(message) == true, "\(failure?.cause ?? "")")
    }

    @Test func `every mistake is reported at once`() {
        let failure = #expect(throws: Failure.self) {
            try configuration("run --top x --nope", ["THREADMILL_KAFKA_NO_SUCH": "1"])
        }
        #expect(failure?.cause.split(separator: "\n").count == 3)
    }

    @Test func `a flag wins over its variable, an empty one is unset, and another command's is ignored`() throws {
        let environment = [
            "THREADMILL_TOP": "5", "THREADMILL_OUT": "", "THREADMILL_STORY": "1, 2",
            "THREADMILL_KAFKA_SASL_PASSWORD": "hunter22",
        ]
        let run = try configuration("run --top=7", environment)
        #expect(run.producer.top == 7 && run.out == "out" && run.producer.stories == [1, 2])
        #expect(run.broker.overrides == ["sasl.password": "hunter22"] && run.secrets.contains("hunter22"))
        #expect(throws: Never.self) { try configuration("materialize --brokers b:1", ["THREADMILL_TOP": "many"]) }
    }

    @Test func `a mistyped variable gets a warning, and those that Kubernetes injects get none`() throws {
        let injected = ["KAFKA_PORT", "KAFKA_SERVICE_HOST", "KAFKA_PORT_9092_TCP_ADDR", "SERVICE_PORT_HTTP"]
        let environment = Dictionary(
            uniqueKeysWithValues: (injected + ["POL_INTERVAL"]).map { ("THREADMILL_\($0)", "1") })
        let run = try configuration("run", environment)
        #expect(run.broker.overrides.isEmpty)
        #expect(
            run.warnings == [
                "THREADMILL_POL_INTERVAL is no setting, and is ignored. Did you mean THREADMILL_POLL_INTERVAL?"
            ])
    }

    @Test(arguments: [(5, 0), (60, 1), (-3600, 1)])
    func `status believes its file only while that is fresh`(age: Int, problems: Int) throws {
        let file = try JSONValue(parsing: #"{"updated_at": "2027-01-15T08:00:00Z", "problems": []}"#.bytes)
        #expect(StatusCommand.problems(in: file, at: t0.wall + .seconds(age)).count == problems)
    }

    @Test func `a JSON log line has its counts as fields`() throws {
        let lines = Mutex<[String]>([])
        Log(format: .json) { line in lines.withLock { $0.append(line) } }.write(
            LogEntry(.info, "Took 3.", ["partitions": 3]), from: "fetcher")
        #expect(try JSONValue(parsing: lines.withLock { $0[0] }.bytes)["partitions"].int == 3)
    }

    @Test func `lists that are given twice add up`() throws {
        #expect(try configuration("run --lists new --lists ask,new").producer.lists == [slug("new"), slug("ask")])
        #expect(try configuration("run --lists new --lists none").producer.lists.isEmpty)
    }

    @Test func `the demo has a folder and a prefix of its own`() throws {
        let demo = try configuration("run --demo")
        #expect(
            demo.out == "out-demo" && demo.state == "out-demo/.state" && demo.broker.topics.prefix == "threadmill-demo")
    }

    @Test(arguments: seeds)
    func `any command line is accepted or refused as wrong usage`(seed: UInt64) {
        var random = SeededRandom(seed: seed)
        let words =
            Settings.flags.map { "--\($0.name)" } + [
                "1", "0", "-1", "1e999", "none", "", "=", "--", "-", "top", "é", "1:1", "list",
            ]
        for _ in 0..<20 {
            let arguments = Arguments(
                (0..<random.number(in: 0...5)).map { _ in random.pick(words) }, for: random.pick(Command.allCases),
                environment: [:])
            do { _ = try Configuration(arguments) } catch { #expect(error.kind == .usage && !error.cause.isEmpty) }
        }
    }

    @Test func `the docs list every setting as it is declared`() throws {
        let path = Files.parent(of: #filePath) + "/../../docs/settings.md"
        #expect(
            String(utf8: try Files.read(path, maxBytes: 1 << 20)).contains(Help.markdown),
            "It should hold:\n\(Help.markdown)")
    }

    @Test func `a log line holds no secret and no control character`() throws {
        let lines = Mutex<[String]>([])
        for format in Log.Format.allCases {
            Log(format: format, secrets: ["hunter22"]) { line in lines.withLock { $0.append(line) } }.write(
                .error, "w", "a\n\u{1B}[2J hunter22")
        }
        let (text, json) = lines.withLock { ($0[0], $0[1]) }
        #expect(text.hasSuffix(" error w: a\\n\\u{1B}[2J [hidden]\n"))
        #expect(try JSONValue(parsing: json.bytes)["message"].string == "a\\n\\u{1B}[2J [hidden]")
    }

    @Test func `a worker is ready once it works, and unhealthy once it is stuck`() {
        let monitor = Monitor(log: Log { _ in })
        let reporter = monitor.reporter(for: "fetcher")
        func statuses(after wait: Duration = .zero) -> [Int?] {
            ["/healthz", "/readyz"].map { monitor.respond(to: Request(path: $0), at: .now + wait)?.status }
        }
        #expect(statuses() == [200, 503])
        reporter.setProblem(nil)
        #expect(statuses() == [200, 200])
        #expect(statuses(after: Monitor.stuckAfter * 2) == [503, 503])
    }

    @Test func `progress gives the rate and the time left`() {
        let tracker = PassTracker()
        for _ in 0..<2000 { tracker.countRead() }
        tracker.setReadsLeft(6000)
        #expect(Progress.describe(tracker.totals, after: .seconds(2)).words == "25%, 2,000 items, 1,000/s, 6.0 s left")
    }

    @Test func `tail keeps a reply apart from what it quotes, and cuts after four lines`() {
        #expect(TailPrinter.wrapped("> It is slow\n\nNot here.") == ["> It is slow", "Not here."])
        #expect(TailPrinter.wrapped("1\n\n2\n\n3\n\n4") == ["1", "2", "3", "4"])
        #expect(TailPrinter.wrapped("1\n\n2\n\n3\n\n4\n\n5") == ["1", "2", "3", "4…"])
        #expect(TailPrinter.wrapped(String(repeating: "word ", count: 15)).map(\.count) == [69, 4])
    }
}
