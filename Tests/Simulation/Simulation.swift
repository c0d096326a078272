import DemoUpstream
import Fetcher
import Kafka
import Materializer
import Messages
import Producer
import Support

/// The real workers over a simulated broker, clock, disk and upstream. A storm of faults, then calm, then an audit.
///
/// Everything follows from the seed, so a seed that fails does so every time.
package final class Simulation {
    package struct Shortfall: Error, CustomStringConvertible {
        package let description: String
    }

    /// What may repair a loss. The fewer, the less can hide.
    enum Plot: CaseIterable {
        /// One pass of jobs over a site that stands still. Nothing is ever issued again.
        case singlePass
        /// The site changes and says so. There is no sweep.
        case announced
        /// The site also changes in silence, and the broker loses records.
        case swept
    }

    private static let tick = Duration.milliseconds(100)
    private static let storm = Duration.seconds(25)
    private static let maxCalm = Duration.seconds(240)
    private static let sessionTimeout = Duration.seconds(2)

    private let plot: Plot
    private let environment: Environment
    private let materializer: SimulatedMaterializer
    private var site: ChangingSite
    private var producer: SimulatedWorker?
    private var producerReturns = Moment.distantPast
    private var hasProduced = false
    private var fetchers: [SimulatedWorker] = []
    private var rebalanceDue: Moment? = .distantPast
    private var junk: [[UInt8]] = []
    private let retains: Bool

    package init(seed: UInt64) throws {
        plot = Plot.allCases[Int(seed % 3)]
        environment = Environment(seed: seed)
        site = ChangingSite(environment: environment)
        var settings = MaterializerSettings()
        retains = environment.random.chance(0.5)
        settings.retain = retains ? .seconds(4) : nil
        materializer = try SimulatedMaterializer(settings: settings, in: environment)
    }

    /// - Returns: A digest of every record that was published, to show that a seed always gives the same run.
    @discardableResult package func run() throws -> Digest {
        for _ in 0..<environment.random.number(in: 1...3) { addFetcher() }
        while environment.now < Environment.start + Self.storm {
            strike()
            if plot != .singlePass { site.change(silently: plot == .swept) }
            try step()
        }
        environment.isStormy = false
        site.settle()
        let audit = Audit(environment: environment, materializer: materializer, retains: retains)
        // It must be right, and then stay right once the last frozen worker has had its say.
        var (rightSince, problem): (Moment?, String?)
        while environment.now < Environment.start + Self.storm + Self.maxCalm {
            for _ in 0..<30 { try step() }
            problem = audit.differenceFromUpstream() ?? audit.missingDeadLetter(of: junk)
            rightSince = problem == nil ? rightSince ?? environment.now : nil
            if let rightSince, environment.now - rightSince >= .seconds(6) { break }
        }
        if let problem = problem ?? audit.flawInHistory() { throw Shortfall(description: "\(plot): \(problem)") }
        return Digest(of: environment.history.flatMap { $0.value ?? [] })
    }

    private func step() throws {
        environment.now = environment.now + Self.tick
        environment.world.time = environment.now.unixSeconds
        try stepProducer()
        try stepGroup()
        for fetcher in fetchers {
            do { try fetcher.step(crashRate: 0.004) } catch is Crash { replace(fetcher) }
        }
        try materializer.step()
    }

    private func stepProducer() throws {
        guard !hasProduced, environment.now >= producerReturns else { return }
        do {
            let worker = try producer ?? startProducer()
            try worker.step(crashRate: plot == .singlePass ? 0 : 0.002)
            hasProduced = worker.isFinished
        } catch is Crash {
            producer = nil
            producerReturns = environment.now + .milliseconds(environment.random.number(in: 0...4000))
        }
    }

    private func startProducer() throws -> SimulatedWorker {
        var settings = ProducerSettings()
        (settings.lists, settings.comics) = (Slug("top").map { [$0] } ?? [], .all)
        (settings.pollInterval, settings.sweepInterval) = (.seconds(2), plot == .swept ? .seconds(60) : .days(100))
        settings.mode = plot == .singlePass ? .onceAlone : .forever
        let worker = SimulatedWorker(Producer(topics: environment.topics, settings: settings), in: environment)
        let (control, requests) = (
            TopicPartition(environment.topics[.control], 0), TopicPartition(environment.topics[.requests], 0)
        )
        try worker.assign([control: 0, requests: environment.committed[requests] ?? 0])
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
            let share = environment.topics.all(Topic.jobs).filter { $0.partition % members.count == index }
            do {
                try member.assign(Dictionary(uniqueKeysWithValues: share.map { ($0, environment.committed[$0] ?? 0) }))
            } catch is Crash {
                replace(member)
            }
        }
    }

    private func addFetcher() {
        // A single pass has nothing to fall back on, so its reads are patient enough to outlast the storm.
        let fetcher = Fetcher(
            topics: environment.topics, retryFor: plot == .singlePass ? .seconds(60) : .seconds(3),
            maxCachedItems: 10_000)
        fetchers.append(SimulatedWorker(fetcher, in: environment))
        rebalance(after: .milliseconds(300))
    }

    private func replace(_ fetcher: SimulatedWorker) {
        fetchers.removeAll { $0 === fetcher }
        if fetchers.isEmpty || environment.random.chance(0.7) { addFetcher() }
        rebalance(after: Self.sessionTimeout)
    }

    private func rebalance(after delay: Duration) {
        rebalanceDue = min(rebalanceDue ?? .distantFuture, environment.now + delay)
    }

    private func strike() {
        let now = environment.now
        func span(upTo seconds: Int) -> Duration { .milliseconds(environment.random.number(in: 100...seconds * 1000)) }
        if environment.strikes(0.01), fetchers.count < 4 { addFetcher() }
        if environment.strikes(0.02) { replace(environment.random.pick(fetchers)) }
        if environment.strikes(0.02) {
            environment.random.pick(fetchers).frozenUntil = now + span(upTo: 8)
            rebalance(after: Self.sessionTimeout)
        }
        if environment.strikes(0.01) { materializer.crash() }
        if environment.strikes(0.004) { materializer.loseAFile() }
        if environment.strikes(0.003) { environment.upstreamDownUntil = now + span(upTo: plot == .singlePass ? 5 : 45) }
        if environment.strikes(0.01) { addJunk() }
        guard plot != .singlePass else { return }
        if environment.strikes(0.003) { producer?.frozenUntil = now + span(upTo: 40) }
        if environment.strikes(0.002) { wipeBroker() }
        if environment.strikes(0.01) {
            let source = environment.random.pick(environment.topics.all(.snapshots))
            let dropped = environment.records(in: source, from: 0).dropLast()
            environment.logStarts[source] = dropped.endIndex
            junk.removeAll { value in dropped.contains { $0.value == value } }
        }
    }

    private func addJunk() {
        let topics = hasProduced || plot == .singlePass ? Topic.inputs.filter { $0 != .requests } : Topic.inputs
        let source = environment.random.pick(environment.topics.all(topics))
        junk.append("junk \(environment.random.next())".bytes)
        environment.append(Record(topic: source.topic, partition: source.partition, key: [1], value: junk.last))
    }

    /// Every worker notices that the broker has gone, and starts over.
    private func wipeBroker() {
        environment.wipeBroker()
        materializer.disconnect()
        (producer, junk) = (nil, [])
        let count = fetchers.count
        fetchers = []
        for _ in 0..<count { addFetcher() }
    }
}
