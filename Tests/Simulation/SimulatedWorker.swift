import Machines
import Model
import Primitives
import Requests
import Runners

/// Runs a real producer or fetcher through the real interpreter. It takes a turn only when something has come for it,
/// or at the time that it asked to be woken.
final class SimulatedWorker: WorkerPorts {
    let clock: HostClock
    private let environment: Environment
    private let broker: SimulatedBroker
    private let site: SimulatedSite
    private let crashRate: Double
    private let makeInterpreter: (SimulatedWorker) -> Interpreter
    private lazy var interpreter = makeInterpreter(self)
    private var replies: [(due: WallTime, ticket: Int, result: HTTPResult)] = []
    private var unsent: [(record: ProducerRecord, number: Int)] = []
    private var unconfirmed: [(number: Int, isAccepted: Bool)] = []
    private var positions: [TopicPartition: Offset] = [:]
    private var paused = Set<TopicPartition>()
    /// Partitions whose end it has been told of, and that have given nothing since.
    private var atEnd = Set<TopicPartition>()
    private var nextWake = Instant.distantPast

    var frozenUntil = WallTime.distantPast
    /// Its group has gone on without it, and it does not know yet. The broker refuses its commits.
    var isEvicted = false
    /// Why it is not ready, or nil if it is.
    private(set) var stall: String? = "starting"
    var isFinished: Bool { interpreter.isFinished }

    init(
        _ machine: any Machine, sites: ConfiguredSites, clock: HostClock, crashRate: Double, broker: SimulatedBroker,
        site: SimulatedSite, in environment: Environment
    ) {
        self.clock = clock
        self.crashRate = crashRate
        self.broker = broker
        self.site = site
        self.environment = environment
        let pool = RequestPool(
            sites: sites, concurrency: environment.random.pick([2, 8, 64]), mode: .continuous,
            seed: environment.random.next())
        let instance = environment.random.number(in: 0...Int.max)
        makeInterpreter = {
            Interpreter(
                machine: machine, pool: pool, topics: broker.topics, mode: .continuous, instance: instance, ports: $0)
        }
    }

    func assign(_ starts: [TopicPartition: Offset]) throws {
        if !positions.isEmpty { try interpreter.handle(.revoked(positions.keys.sorted()), at: clock.now) }
        positions = starts
        paused = []
        atEnd = []
        isEvicted = false
        nextWake = .distantPast
        try interpreter.handle(.assigned(starts.keys.sorted()), at: clock.now)
    }

    /// One turn of the loop. Each thing that is due may also be put off.
    func step() throws {
        guard environment.now >= frozenUntil else { return }
        let now = clock.now
        var isWoken = try exchangeRecords(at: now)
        let due = replies.filter { $0.due <= environment.now }
        replies.removeAll { $0.due <= environment.now }
        for reply in due {
            try interpreter.finishRequest(reply.ticket, with: reply.result, at: now)
            isWoken = true
        }
        guard isWoken || now.instant >= nextWake else { return }
        try interpreter.tick(at: now)
        while let (ticket, request) = interpreter.nextRequest(at: now.instant) {
            let latency = environment.strikes(.badReplies, 0.03) ? environment.span(upToSeconds: 3) : .milliseconds(30)
            replies.append((environment.now + latency, ticket, site.answer(request)))
        }
        nextWake = interpreter.nextWake(after: now.instant)
    }

    /// Returns whether the broker had anything for it.
    private func exchangeRecords(at now: Now) throws -> Bool {
        guard !broker.isFrozen else { return false }
        var isWoken = false
        for (number, isAccepted) in takeSome(of: &unconfirmed) {
            try interpreter.acknowledge(number, isAccepted: isAccepted, at: now)
            isWoken = true
        }
        for (record, number) in takeSome(of: &unsent) {
            unconfirmed.append((number, broker.append(record)))
            if environment.strikes(.slowBroker, 0.02), unsent.isEmpty { broker.append(record) }
        }
        for partition in positions.keys.sorted() where !isEvicted && !environment.strikes(.slowBroker, 0.3) {
            for record in broker.records(in: partition, from: positions[partition] ?? 0)
            where !paused.contains(partition) {
                positions[partition] = record.offset + 1
                atEnd.remove(partition)
                try interpreter.handle(.record(record), at: now)
            }
            guard atEnd.insert(partition).inserted else { continue }
            try interpreter.handle(.caughtUp(partition), at: now)
            isWoken = true
        }
        return isWoken
    }

    private func takeSome<Element>(of queue: inout [Element]) -> [Element] {
        guard !queue.isEmpty else { return [] }
        let isSlow = environment.strikes(.slowBroker, 0.5)
        let count = isSlow ? environment.random.number(in: 0...queue.count) / 2 : queue.count
        defer { queue.removeFirst(count) }
        return Array(queue.prefix(count))
    }

    private func riskCrash() throws { if environment.strikes(.crashes, crashRate) { throw Crash() } }

    // MARK: WorkerPorts

    func send(_ record: ProducerRecord, number: Int) throws {
        try riskCrash()
        unsent.append((record, number))
    }

    func commit(_ partition: TopicPartition, next: Offset) throws {
        try riskCrash()
        if !isEvicted, !environment.strikes(.slowBroker, 0.1) { broker.committed[partition] = next }
    }

    func setPaused(_ isPaused: Bool, _ partition: TopicPartition) {
        if isPaused { paused.insert(partition) } else { paused.remove(partition) }
    }

    func report(_ report: Report) {
        if case .health(let problems) = report { stall = problems.first { $0.severity == .stalled }?.description }
    }
}
