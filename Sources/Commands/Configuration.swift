import Demo
import Feeds
import Filter
import HTTP
import Kafka
import Machines
import Materializer
import Model
import Platform
import Primitives
import Reader
import Runners
import Sites
import ThreadmillDocuments

/// Everything that a command was told, checked.
struct Configuration: Sendable {
    let command: Command
    let verb: String?
    let mode: RunMode
    let isDemo: Bool
    /// Whether this process serves the made-up site itself.
    let hostsDemo: Bool
    let out: String
    let state: String
    /// Its address is empty where `--brokers` was not given.
    var broker: Broker
    let sites: ConfiguredSites
    var http: HTTPClient.Settings
    let concurrency: Int
    var fetcher = FetcherSettings { $0.task(retryBudget: $1) }
    var producer = ProducerSettings()
    var materializer = MaterializerSettings()
    let listen: ListenAddress?
    let readerAddress: ListenAddress?
    var reader: ReaderSettings
    let asksReadiness: Bool
    let printsJSON: Bool
    let failsOnProblems: Bool
    /// To be logged at the start.
    var warnings: [String]
    /// For the log to hide.
    let secrets: [String]

    /// Nil unless the command is one of those.
    let task: DataTask?

    let alerts: AlertOptions?
    /// Nil unless the command is `tail`.
    let tailed: Filter?

    /// A webhook is the user's own server, so under `--demo` too its posts go where it is.
    var webhookHTTP: HTTPClient.Settings {
        HTTPClient.Settings(timeout: http.timeout, userAgent: http.userAgent, certificateFile: http.certificateFile)
    }

    var hasBrokers: Bool { !broker.address.isEmpty && !broker.isEmbedded }

    /// The flags that take another command to the same store, each after a space.
    let placeFlags: String

    init(_ arguments: Arguments) throws(Failure) {
        (command, verb) = (arguments.command, arguments.verb)
        mode = arguments[Settings.once] || command.givesOrders ? .singlePass : .continuous
        task = DataTask(arguments)
        alerts = AlertOptions(arguments)
        tailed = command == .tail ? arguments.filter ?? .all([]) : nil
        let demoSite = arguments.explicit(Settings.demoSite)
        hostsDemo = arguments[Settings.demo] && demoSite == nil
        isDemo = hostsDemo || demoSite != nil
        failsOnProblems = arguments[Settings.check]
        warnings = Variables(arguments.environment).warnings
        out = arguments.explicit(Settings.out) ?? (isDemo ? "out-demo" : arguments[Settings.out])
        state = arguments.explicit(Settings.state) ?? "\(out)/.state"
        let (wanted, possible) = (arguments[Settings.concurrency], Self.maxConcurrency)
        concurrency = min(wanted, possible)
        if wanted > possible, Settings.concurrency.flag.commands.contains(command) {
            warnings.append(
                "Only \(Process.descriptorLimit) files may be open, so --concurrency is \(possible) and not \(wanted). "
                    + "Raise the limit with ulimit -n.")
        }
        materializer.purpose = command.givesOrders ? .orders : .pipeline(mode)
        listen = arguments.explicit(Settings.listen)
        readerAddress =
            command == .serve ? listen ?? ListenAddress("127.0.0.1:8080") : arguments.explicit(Settings.serve)
        reader = ReaderSettings(out: out, state: state)
        (reader.isReadOnly, reader.token) = (arguments[Settings.readOnly], arguments.explicit(Settings.token))
        reader.store = arguments.explicit(Settings.store) ?? state
        reader.version = version
        reader.isStoreComing = command != .serve
        reader.allowedHosts = arguments.all(Settings.allowHost)
        reader.allowedOrigins = arguments.all(Settings.allowOrigin)
        (asksReadiness, printsJSON) = (arguments[Settings.ready], arguments[Settings.json])
        (materializer.isDemo, materializer.retain) = (isDemo, arguments[Settings.retain])
        broker = Self.broker(arguments, isDemo: isDemo)
        placeFlags =
            (hostsDemo ? " --demo" : "")
            + [Settings.out, Settings.state, Settings.brokers, Settings.topicPrefix].compactMap { setting in
                arguments.explicit(setting).map { " --\(setting.flag.name) \($0.shellQuoted)" }
            }.joined()

        let feeds = Self.feeds(arguments, isDemo: isDemo)
        let addresses = zip(
            [Settings.hackerNewsURL, Settings.xkcdURL, Settings.algoliaURL], ["v0", "xkcd", "algolia"]
        ).map {
            [isDemo] setting, path in (isDemo ? WebAddress("\(DemoWorld.origin)/\(path)") : nil) ?? arguments[setting]
        }
        sites = ConfiguredSites(hackerNews: addresses[0], xkcd: addresses[1], algolia: addresses[2], feeds: feeds)
        http = HTTPClient.Settings(
            timeout: arguments[Settings.requestTimeout], userAgent: "Threadmill/\(version)",
            certificateFile: arguments.explicit(Settings.caFile), onlyPeer: demoSite)
        if let file = http.certificateFile, !Files.exists(file) { arguments.add("--ca-file \(file) does not exist.") }
        let kafkaSecrets = broker.overrides.filter { Self.isSecret(property: $0.key) }.map(\.value)
        secrets =
            addresses.flatMap(\.credentials) + feeds.flatMap(\.secrets) + kafkaSecrets + [reader.token ?? ""]
            + (alerts?.file.secrets ?? [])

        readSources(from: arguments, feeds: feeds)
        if let tailed { watchSite(for: tailed, arguments) }
        if command == .tail, hostsDemo, hasBrokers {
            arguments.add("tail --demo is its own pipeline, so it takes no --brokers.")
        }
        let isTest = arguments.explicit(Settings.test) != nil
        if !hasBrokers, !isTest, [.produce, .fetch, .materialize, .notify].contains(command) {
            arguments.add(
                "\(command.rawValue) needs --brokers. `threadmill broker` starts one to try with; `threadmill run` needs none."
            )
        }
        if command == .demoSite, listen == nil { arguments.add("demo-site needs --listen, such as 127.0.0.1:8000.") }
        if command == .health, listen == nil {
            arguments.add("health needs --listen, the address of the process to ask.")
        }
        try arguments.throwIfMistaken()
    }

    /// Each request is a socket. Kafka, the store and the files need about a hundred descriptors, and the reader a quarter.
    private static var maxConcurrency: Int { max(1, Process.descriptorLimit / 4 * 3 - 112) }

    private mutating func readSources(from arguments: Arguments, feeds: [FeedDefinition]) {
        // Repeats of the flag add up, and `none` starts afresh.
        let lists = arguments.all(Settings.lists) + [arguments[Settings.lists]]
        producer.lists = lists.reduce([]) { $1.isEmpty ? [] : $0 + $1 }.withoutRepeats()
        producer.top = arguments[Settings.top]
        producer.isWholeSite = arguments[Settings.wholeSite]
        if producer.isWholeSite, mode == .singlePass, command == .produce {
            arguments.add(
                "produce --once cannot do --whole-site, which takes several rounds of jobs. Use run --once, or drop --once."
            )
        }
        (producer.stories, producer.comics) = (arguments.all(Settings.story), arguments[Settings.comics])
        (producer.pollInterval, producer.sweepInterval) = (
            arguments[Settings.pollInterval], arguments[Settings.sweepInterval]
        )
        // The demo starts afresh each time, so a story that an earlier run saw will never answer.
        producer.retryFor =
            arguments.explicit(Settings.retryFor) ?? (isDemo ? .seconds(1) : arguments[Settings.retryFor])
        fetcher.retryFor = producer.retryFor
        producer.isDemo = isDemo
        producer.mode = mode
        producer.company = command == .run ? .withMaterializer : .alone

        let queries = SearchQuery.named(arguments.all(Settings.search))
        let searches = queries.isEmpty && isDemo ? [SearchQuery(DemoFeeds.search)] : queries
        producer.polls = Algolia.polls(for: searches, pollInterval: producer.pollInterval) + feeds.map(\.poll)
        if queries.count > Algolia.maxQueries {
            arguments.add("--search is given more than \(Algolia.maxQueries) times.")
        }
        for (slug, twins) in Dictionary(grouping: queries, by: \.name).sorted(by: { $0.key < $1.key })
        where twins.count > 1 {
            arguments.add(
                "--search \"\(twins[0].text)\" and \"\(twins[1].text)\" would both be written to \(slug).json. Keep one."
            )
        }
    }

    /// For `tail` with no broker: the whole site, and of the top stories as many as the filter has a use for.
    private mutating func watchSite(for filter: Filter, _ arguments: Arguments) {
        let places = filter.ranges(of: .rank).flatMap { [$0.lowerBound, $0.upperBound] }.filter {
            $0 != .min && $0 != .max
        }
        producer.isWholeSite = true
        producer.company = .withMaterializer
        producer.top = min(500, max(RankRecord.places, places.max() ?? 0))
        if !filter.watchesNumbers { producer.lists = [] }
        producer.comics = .none
        producer.polls = []
        if isDemo, arguments.explicit(Settings.pollInterval) == nil { producer.pollInterval = .milliseconds(500) }
        materializer.retain = Self.tailMemory
    }

    /// How long `tail` remembers a thread in which nothing happens.
    private static let tailMemory = Duration.hours(12)

    private static func broker(_ arguments: Arguments, isDemo: Bool) -> Broker {
        let prefix =
            arguments.explicit(Settings.topicPrefix) ?? (isDemo ? "threadmill-demo" : arguments[Settings.topicPrefix])
        var broker = Broker(
            address: arguments.explicit(Settings.brokers) ?? "",
            topics: Topics(prefix: prefix, partitions: arguments[Settings.partitions]),
            replicationFactor: arguments.explicit(Settings.replicationFactor))
        guard Settings.brokers.flag.commands.contains(arguments.command) else { return broker }
        for (variable, name, value) in Variables(arguments.environment).kafkaProperties {
            if let problem = KafkaSettings.problem(withProperty: name, value: value) {
                arguments.add("\(variable): \(isSecret(property: name) ? problem.hiding([value]) : problem).")
            } else if Broker.reservedProperties.contains(name) || (name.hasSuffix("acks") && value == "0") {
                arguments.add("\(variable) cannot be set: Threadmill needs its own \(name) so as to lose nothing.")
            }
            broker.overrides[name] = value
        }
        return broker
    }

    private static func isSecret(property: String) -> Bool {
        ["password", "secret", "key.pem", "jaas", "oauthbearer.config", "passphrase", "token"].contains {
            property.contains($0)
        }
    }

    private static func feeds(_ arguments: Arguments, isDemo: Bool) -> [FeedDefinition] {
        do throws(Failure) {
            var feeds: [FeedDefinition] = []
            if let path = arguments.explicit(Settings.feeds) {
                let bytes: [UInt8]
                do { bytes = try Files.readText(path, maxBytes: FeedsFile.maxBytes) } catch {
                    throw Failure(.usage, cause: "--feeds \(path) cannot be read: \(error).", remedy: "")
                }
                feeds = try FeedsFile.parse(
                    bytes, path: path, environment: arguments.command == .produce ? nil : arguments.environment)
            }
            guard isDemo else { return feeds }
            guard feeds.isEmpty else {
                throw Failure(.usage, cause: "--feeds cannot be read under --demo, which uses no network.", remedy: "")
            }
            return try FeedsFile.parse(DemoFeeds.definitions.bytes, path: "demo", environment: [:])
        } catch {
            arguments.add(error.cause)
            return []
        }
    }
}

extension String {
    fileprivate var shellQuoted: String {
        utf8.allSatisfy { $0.isASCIILetter || $0.isASCIIDigit || "/._-:,".utf8.contains($0) }
            ? self : "'\(replacing("'", with: "'\\''"))'"
    }
}
