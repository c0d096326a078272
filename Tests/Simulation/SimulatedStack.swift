import Demo
import Feeds
import HTTP
import Machines
import Materializer
import Model
import Primitives
import Requests
import Runners
import Sites

/// A producer, a group of fetchers and a materializer, each restarted when it dies.
final class SimulatedStack {
    private static let sessionTimeout = Duration.seconds(2)
    private static let feedsFile = """
        {"name": "ads", "url": "\(DemoWorld.origin)/feeds/ads.json", "items": "items", "image": "image.url",
         "image_base": "\(DemoWorld.origin)/pictures/", "interval": 5}
        """

    private let environment: Environment
    private let broker: SimulatedBroker
    private let site: SimulatedSite
    private let feeds: [FeedDefinition]
    private let sites: ConfiguredSites
    let materializer: SimulatedMaterializer
    let producerClock: HostClock
    private(set) var producer: SimulatedWorker?
    var producerReturns = WallTime.distantPast
    private(set) var fetchers: [SimulatedWorker] = []
    private var rebalanceDue: WallTime? = .distantPast

    private var plan: Plan { environment.plan }

    init(broker: SimulatedBroker, site: SimulatedSite, in environment: Environment) throws {
        self.environment = environment
        self.broker = broker
        self.site = site
        let plan = environment.plan
        feeds = plan.uses(.feeds) ? try FeedsFile.parse(Self.feedsFile.bytes, path: "feeds", environment: [:]) : []
        let addresses = ["v0", "xkcd", "algolia"].compactMap { WebAddress("\(DemoWorld.origin)/\($0)") }
        sites = ConfiguredSites(hackerNews: addresses[0], xkcd: addresses[1], algolia: addresses[2], feeds: feeds)
        var settings = MaterializerSettings()
        settings.retain = plan.uses(.retention) ? .seconds(4) : nil
        settings.broker = plan.has(.droppedRecords) ? .mock : .durable
        settings.restatementBytes = SimulatedBroker.retainedControlBytes / 5
        materializer = try SimulatedMaterializer(settings: settings, broker: broker, in: environment)
        producerClock = HostClock(in: environment)
        for _ in 0..<environment.random.number(in: 1...3) { addFetcher() }
    }

    /// The real materializer holds its simulated disk, which holds it in turn.
    deinit { materializer.disconnect() }

    /// Why some worker is not ready, or nil if all are.
    var stall: String? { producer?.stall ?? fetchers.compactMap(\.stall).first ?? materializer.stall }

    func step() throws {
        try stepProducer()
        try stepGroup()
        for fetcher in fetchers {
            do { try fetcher.step() } catch is Crash { replace(fetcher) }
        }
        try materializer.step()
    }

    func killProducer(for downtime: Duration) {
        producer = nil
        producerReturns = environment.now + downtime
    }

    func addFetcher() {
        var settings = FetcherSettings { $0.task(retryBudget: $1) }
        // A single pass has nothing to fall back on, so its reads are patient enough to outlast the storm.
        settings.retryFor = plan.isSinglePass ? .seconds(60) : .seconds(3)
        if plan.has(.tinySnapshots) { settings.maxBatchBytes = 900 }
        let fetcher = Fetcher(topics: broker.topics, settings: settings)
        fetchers.append(worker(fetcher, clock: HostClock(in: environment), crashRate: 0.01))
        rebalance(after: .milliseconds(300))
    }

    func replace(_ fetcher: SimulatedWorker) {
        fetchers.removeAll { $0 === fetcher }
        if fetchers.isEmpty || environment.random.chance(0.7) { addFetcher() }
        rebalance(after: Self.sessionTimeout)
    }

    func freeze(_ fetcher: SimulatedWorker, for span: Duration) {
        fetcher.frozenUntil = environment.now + span
        rebalance(after: Self.sessionTimeout)
    }

    /// Every worker notices that the broker has gone, and starts over.
    func wipeBroker() {
        broker.wipe()
        materializer.disconnect()
        producer = nil
        let count = fetchers.count
        fetchers = []
        for _ in 0..<count { addFetcher() }
    }

    private func stepProducer() throws {
        guard environment.now >= producerReturns else { return }
        do {
            let worker = try producer ?? startProducer()
            try worker.step()
            if worker.isFinished { killProducer(for: .days(100)) }
        } catch is Crash {
            killProducer(for: .milliseconds(environment.random.number(in: 0...4000)))
        } catch let failure as Failure where failure.kind == .transient {
            killProducer(for: .milliseconds(500))
        }
    }

    private func startProducer() throws -> SimulatedWorker {
        var settings = ProducerSettings()
        settings.lists = Slug("top").map { [$0] } ?? []
        settings.comics = .all
        settings.isWholeSite = plan.uses(.wholeSite)
        settings.pollInterval = .seconds(2)
        let searches = plan.uses(.searches) ? [DemoFeeds.search] : []
        settings.polls =
            Algolia.polls(for: SearchQuery.named(searches), pollInterval: settings.pollInterval) + feeds.map(\.poll)
        settings.sweepInterval = plan.needsSweep ? .seconds(60) : .days(100)
        settings.retryFor = plan.isSinglePass ? .seconds(60) : .seconds(3)
        settings.mode = plan.isSinglePass ? .singlePass : .continuous
        settings.company = plan.has(.droppedRecords) ? .withMaterializer : .alone
        let worker = worker(
            Producer(topics: broker.topics, settings: settings), clock: producerClock,
            crashRate: plan.isSinglePass ? 0 : 0.004)
        let requests = TopicPartition(broker.topics[.requests], 0)
        try worker.assign([broker.control: 0, requests: broker.committed[requests] ?? 0])
        producer = worker
        return worker
    }

    /// A member that is frozen for too long is evicted, and goes on with its old work for a moment after it thaws.
    private func stepGroup() throws {
        let now = environment.now
        for fetcher in fetchers where fetcher.isEvicted && now >= fetcher.frozenUntil + .seconds(1) {
            rebalanceDue = now
        }
        guard let due = rebalanceDue, due <= now else { return }
        rebalanceDue = nil
        let members = fetchers.filter { now >= $0.frozenUntil + ($0.isEvicted ? .seconds(1) : .zero) }
        for fetcher in fetchers where !members.contains(where: { $0 === fetcher }) { fetcher.isEvicted = true }
        // Offsets are read before the others have committed their last, which only adds repeats.
        for (index, member) in members.enumerated() {
            let share = broker.topics.all(Topic.jobs).filter { $0.partition % members.count == index }
            do {
                try member.assign(Dictionary(uniqueKeysWithValues: share.map { ($0, broker.committed[$0] ?? 0) }))
            } catch is Crash {
                replace(member)
            }
        }
    }

    private func rebalance(after delay: Duration) {
        rebalanceDue = min(rebalanceDue ?? .distantFuture, environment.now + delay)
    }

    private func worker(_ machine: any Machine, clock: HostClock, crashRate: Double) -> SimulatedWorker {
        SimulatedWorker(
            machine, sites: sites, clock: clock, crashRate: crashRate, broker: broker, site: site, in: environment)
    }
}
