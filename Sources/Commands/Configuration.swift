import BrokerLink
import DemoUpstream
import HTTPClient
import HTTPServer
import Kafka
import Materializer
import Messages
import Producer
import Reader
import Service
import Support
import Upstream

/// Everything that a command was told, checked.
struct Configuration: Sendable {
    let command: Command
    let verb: String?
    let isOnce: Bool
    let isDemo: Bool
    let out: String
    let state: String
    /// Its address is empty where `--brokers` was not given.
    var broker: Broker
    let sites: Sites
    var http: HTTPClient.Settings
    let concurrency: Int
    let cacheItems: Int
    var producer = ProducerSettings()
    var materializer = MaterializerSettings()
    let listen: ListenAddress?
    let readerAddress: ListenAddress?
    var reader: ReaderSettings
    let asksReadiness: Bool
    let printsJSON: Bool
    /// For the log to hide.
    let secrets: [String]

    var hasBrokers: Bool { !broker.address.isEmpty }

    init(_ arguments: Arguments) throws(Failure) {
        (command, verb) = (arguments.command, arguments.verb)
        (isOnce, isDemo) = (arguments[Settings.once], arguments[Settings.demo])
        out = arguments.explicit(Settings.out) ?? (isDemo ? "out-demo" : arguments[Settings.out])
        state = arguments.explicit(Settings.state) ?? "\(out)/.state"
        concurrency = arguments[Settings.concurrency]
        // The cache serves notices, and a single pass sends none.
        cacheItems = min(arguments[Settings.cacheItems], isOnce ? 0 : .max)
        listen = arguments.explicit(Settings.listen)
        readerAddress =
            command == .serve ? listen ?? ListenAddress("127.0.0.1:8080") : arguments.explicit(Settings.serve)
        reader = ReaderSettings(out: out, state: state)
        (reader.isReadOnly, reader.token) = (arguments[Settings.readOnly], arguments.explicit(Settings.token))
        (reader.allowedHosts, reader.expectsFiles) = (arguments.all(Settings.allowHost), command == .serve)
        (asksReadiness, printsJSON) = (arguments[Settings.ready], arguments[Settings.json])
        (materializer.isDemo, materializer.retain) = (isDemo, arguments[Settings.retain])
        broker = Self.broker(arguments, isDemo: isDemo)

        let feeds = Self.feeds(arguments, isDemo: isDemo)
        let addresses = zip(
            [Settings.hackerNewsURL, Settings.xkcdURL, Settings.algoliaURL], ["v0", "xkcd", "algolia"]
        ).map {
            [isDemo] setting, path in (isDemo ? WebAddress("\(DemoWorld.origin)/\(path)") : nil) ?? arguments[setting]
        }
        sites = Sites(hackerNews: addresses[0], xkcd: addresses[1], algolia: addresses[2], feeds: feeds)
        http = HTTPClient.Settings(
            timeout: arguments[Settings.requestTimeout], userAgent: "Threadmill/\(version)",
            certificateFile: arguments.explicit(Settings.caFile))
        if let file = http.certificateFile, !Files.exists(file) { arguments.add("--ca-file \(file) does not exist.") }
        let kafkaSecrets = broker.overrides.filter { Self.isSecret(property: $0.key) }.map(\.value)
        secrets = addresses.flatMap(\.credentials) + feeds.flatMap(\.secrets) + kafkaSecrets + [reader.token ?? ""]

        readSources(from: arguments, feeds: feeds)
        if !hasBrokers, [.produce, .fetch, .materialize, .deadLetters].contains(command) {
            arguments.add(
                "\(command.rawValue) needs --brokers. `threadmill broker` starts one to try with; `threadmill run` needs none."
            )
        }
        if command == .health, listen == nil {
            arguments.add("health needs --listen, the address of the process to ask.")
        }
        try arguments.throwIfMistaken()
    }

    private mutating func readSources(from arguments: Arguments, feeds: [FeedDefinition]) {
        // Repeats of the flag add up, and `none` starts afresh.
        let lists = arguments.all(Settings.lists) + [arguments[Settings.lists]]
        producer.lists = lists.reduce([]) { $1.isEmpty ? [] : $0 + $1 }.withoutRepeats()
        producer.top = arguments[Settings.top]
        (producer.stories, producer.comics) = (arguments.all(Settings.story), arguments[Settings.comics])
        (producer.pollInterval, producer.sweepInterval) = (
            arguments[Settings.pollInterval], arguments[Settings.sweepInterval]
        )
        // The demo starts afresh each time, so a story that an earlier run saw will never answer.
        producer.retryFor =
            arguments.explicit(Settings.retryFor) ?? (isDemo ? .seconds(1) : arguments[Settings.retryFor])
        producer.isDemo = isDemo
        producer.feeds = feeds.map { ($0.name, $0.interval) }
        producer.mode = !isOnce ? .forever : command == .run ? .onceInPipeline : .onceAlone
        producer.awaitsMark = command == .run

        let queries = arguments.all(Settings.search)
        producer.searches = queries.isEmpty && isDemo ? [DemoFeeds.search] : queries
        if queries.count > Algolia.maxQueries {
            arguments.add("--search is given more than \(Algolia.maxQueries) times.")
        }
        for (slug, twins) in Dictionary(grouping: queries, by: Slug.init(query:)).sorted(by: { $0.key < $1.key })
        where twins.count > 1 {
            arguments.add(
                "--search \"\(twins[0])\" and \"\(twins[1])\" would both be written to \(slug).json. Keep one.")
        }
    }

    private static func broker(_ arguments: Arguments, isDemo: Bool) -> Broker {
        let prefix =
            arguments.explicit(Settings.topicPrefix) ?? (isDemo ? "threadmill-demo" : arguments[Settings.topicPrefix])
        var broker = Broker(
            address: arguments.explicit(Settings.brokers) ?? "",
            topics: Topics(prefix: prefix, partitions: arguments[Settings.partitions]),
            replicationFactor: arguments.explicit(Settings.replicationFactor))
        guard Settings.brokers.flag.commands.contains(arguments.command) else { return broker }
        for (variable, value) in arguments.environment.sorted(by: <) {
            guard var name = variable.removingPrefix("THREADMILL_KAFKA_")?.lowercased().replacing("_", with: ".") else {
                continue
            }
            if name == "log.level" { name = "log_level" }  // The one property with an underscore that a user might set.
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
            guard let path = arguments.explicit(Settings.feeds) else {
                return isDemo ? try FeedsFile.parse(DemoFeeds.definitions.bytes, path: "demo", environment: [:]) : []
            }
            guard !isDemo else {
                throw Failure(.usage, cause: "--feeds cannot be read under --demo, which uses no network.", remedy: "")
            }
            let bytes: [UInt8]
            do { bytes = try Files.read(path, maxBytes: FeedsFile.maxBytes + 1) } catch {
                throw Failure(.usage, cause: "--feeds \(path) cannot be read: \(error).", remedy: "")
            }
            return try FeedsFile.parse(
                bytes, path: path, environment: arguments.command == .produce ? nil : arguments.environment)
        } catch {
            arguments.add(error.cause)
            return []
        }
    }
}
