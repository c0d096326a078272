import BrokerLink
import HTTPClient
import Kafka
import Messages
import Service
import Support
import Upstream

/// One machine's life on one connection to the broker. It belongs to the driver's thread.
final class Session {
    /// How often offsets are committed and gauges brought up to date.
    private static let choreInterval = (busy: Duration.milliseconds(250), idle: Duration.seconds(1))
    /// So that a flood of records cannot keep replies waiting.
    private static let maxRecordsPerTurn = 2000
    /// How long unfinished work gets after a request to stop.
    private static let drainTimeout = Duration.seconds(8)

    private let driver: Driver
    private let doorbell = Doorbell()
    private let link: Link
    private let consumer: KafkaConsumer
    private let http: HTTPClient
    private var machine: any Machine
    private var pool: RequestPool
    private var slotsHeld = 0
    /// Nil for a broker that keeps what it is given.
    private var outlet: Outlet?
    private var uncommitted: [TopicPartition: Offset] = [:]
    /// The first unfinished offset of each partition that has given a record.
    private var positions: [TopicPartition: Offset] = [:]
    private var held = Set<TopicPartition>()
    private var outages: [Source: String] = [:]
    private var nextChores = Moment.distantPast

    private var context: Driver.Context { driver.context }
    private var reporter: Reporter { driver.reporter }

    init(driver: Driver, makeMachine: (Topics) -> any Machine) throws {
        let context = driver.context
        self.driver = driver
        link = try context.broker.connect(as: driver.reporter, ringing: doorbell)
        consumer = try link.consumer(in: driver.group, isHurried: context.isSinglePass, ringing: doorbell)
        http = HTTPClient(settings: context.http, maxIdleConnections: context.slots.count)
        outlet = link.isMock && driver.group == .fetchers ? Outlet(backlog: driver.backlog) : nil
        machine = makeMachine(link.topics)
        pool = RequestPool(
            sites: context.sites, concurrency: context.slots.count, isSinglePass: context.isSinglePass,
            seed: .random(in: 0 ... .max))
    }

    deinit {
        context.slots.withdraw(doorbell)
        context.slots.giveBack(slotsHeld)
    }

    func run(until stop: StopSignal, started: () -> Void) throws {
        try subscribe()
        started()
        http.wake(on: doorbell.descriptor)
        http.wake(on: stop.descriptor)
        var (isWoken, previous, deadline) = (true, Moment.now, Moment.distantFuture)
        while !machine.isFinished, previous < deadline {
            let now = Moment.now
            // Every timer would be late by as much.
            guard now > previous - .seconds(5) else {
                throw Failure(.passing, cause: "The clock was set back.", remedy: "")
            }
            previous = now
            if deadline == .distantFuture, stop.isRaised {
                deadline = now + Self.drainTimeout
                http.stopWaking(on: stop.descriptor)
                reporter.setProblem("stopping")
                try send(.stop, at: now)
            }
            if isWoken { try readKafka(at: now) }
            for outcome in pool.advance(to: now) { try send(.outcome(outcome), at: now) }
            try send(.tick, at: now)
            if now >= nextChores { doChores(at: now) }
            guard !machine.isFinished else { break }
            try drainOutlet(at: now)
            let isWaitingForRoom = outlet?.isEmpty == false || startRequests(at: now)
            let wake = min(machine.nextWake, pool.nextWake, isWaitingForRoom ? now + .milliseconds(5) : nextChores)
            isWoken = try awaitReplies(atMost: wake - now)
        }
        doChores(at: .now)
        if !context.broker.isEmbedded { consumer.close() }
    }

    private func subscribe() throws {
        var starts: [TopicPartition: KafkaConsumer.Start] = [:]
        let resume: KafkaConsumer.Start = context.broker.isEmbedded && context.isSinglePass ? .beginning : .committed
        switch driver.intake {
        case .share(let topics):
            // A group takes seconds to form, and one process has nobody to share with.
            guard context.broker.isEmbedded else { return try consumer.subscribe(to: topics.map { link.topics[$0] }) }
            for source in link.topics.all(topics) { starts[source] = resume }
        case .whole(let replayed, let resumed):
            for source in link.topics.all(replayed) { starts[source] = .beginning }
            for source in link.topics.all(resumed) { starts[source] = resume }
        }
        try consumer.assign(starts, timeout: Broker.timeout)
        try send(.assigned(starts.keys.sorted()), at: .now)
    }

    private func readKafka(at now: Moment) throws {
        doorbell.reset()
        for delivery in link.producer.deliveries() {
            if let error = delivery.error, error.kind != .rejected { throw error }
            try send(delivery.error == nil ? .delivered(delivery.token) : .rejected(delivery.token), at: now)
        }
        for _ in 0..<Self.maxRecordsPerTurn {
            switch try consumer.poll() {
            case nil: return
            case .record(let record):
                guard !held.contains(record.source) else { continue }
                if positions[record.source] == nil { positions[record.source] = record.offset }
                try send(.record(record), at: now)
            case .caughtUp(let source): if !held.contains(source) { try send(.caughtUp(source), at: now) }
            case .assigned(let partitions):
                reporter.log(.info, "Took \(partitions.count.counting("partition")).")
                try send(.assigned(partitions), at: now)
            case .revoked(let partitions):
                try send(.revoked(partitions), at: now)
                doChores(at: now)
                for source in partitions { positions[source] = nil }
                guard !held.isEmpty else { continue }
                held.subtract(partitions)
                if held.isEmpty { reporter.setProblem(nil) }
            }
        }
        doorbell.ring()
    }

    /// Returns true if requests are waiting for something that may not ring the doorbell.
    private func startRequests(at now: Moment) -> Bool {
        while pool.hasWork(at: now) {
            guard context.slots.take(for: doorbell, holding: slotsHeld) else { return slotsHeld == 0 }
            if let (ticket, request) = pool.next(at: now) {
                slotsHeld += 1
                http.start(request, ticket: ticket)
            } else {
                context.slots.giveBack(1)
            }
        }
        context.slots.withdraw(doorbell)
        return false
    }

    private func awaitReplies(atMost timeout: Duration) throws -> Bool {
        var results: [(ticket: Int, result: HTTPResult)] = []
        let isWoken = http.wait(atMost: timeout) { results.append(($0, $1)) }
        guard !results.isEmpty else { return isWoken }
        slotsHeld -= results.count
        context.slots.giveBack(results.count)
        let now = Moment.now
        for (ticket, result) in results {
            let attempt = pool.finish(ticket, with: result, at: now)
            reporter.metrics.add(1, to: .requests, attempt.source.description, attempt.verdict)
            reporter.metrics.observe(attempt.duration.inSeconds, in: .requestDuration, attempt.source.description)
            guard let outcome = attempt.outcome else { continue }
            if driver.group == .fetchers { context.tally?.countRead() }
            try send(.outcome(outcome), at: now)
        }
        return isWoken
    }

    private func send(_ event: Event, at now: Moment) throws {
        for action in machine.handle(event, at: now) { try perform(action, at: now) }
    }

    private func perform(_ action: Action, at now: Moment) throws {
        switch action {
        case .read(let read): pool.add(read, at: now)
        case .cancelReads(let owners): pool.cancel(owners: owners)
        case .publish(let record, let token):
            if outlet == nil { try publish(record, token: token) } else { outlet?.add(record, token: token) }
        case .setAside(let letter, let token):
            reporter.log(.warning, letter.summary)
            reporter.metrics.add(1, to: .deadLetters, reporter.worker)
            try publish(letter.record(in: link.topics), token: token)
        case .commit(let source, let next): (uncommitted[source], positions[source]) = (next, next)
        case .setPaused(let isPaused, let source): consumer.setPaused(isPaused || held.contains(source), source)
        case .hold(let record, let error):
            let message = describeHold(at: record, because: error)
            guard !context.isSinglePass else { throw Failure(.fatal, cause: message, remedy: "") }
            held.insert(record.source)
            consumer.setPaused(true, record.source)
            reporter.log(.error, message)
            reporter.setProblem("waiting at a record from a newer release")
        case .log(let level, let message): reporter.log(level, message)
        case .expect(let key, let stamp, let isJob): context.tally?.expect(key, asOf: stamp, isJob: isJob)
        case .count(let verdict, let key): context.tally?.count(verdict, for: key)
        case .allIssued: context.tally?.allIssued()
        case .fail(let failure): throw failure
        }
    }

    private func drainOutlet(at now: Moment) throws {
        for step in outlet?.take(at: now) ?? [] {
            switch step {
            case .send(let record, let token): try publish(record, token: token)
            case .reject(let token): try send(.rejected(token), at: now)
            }
        }
    }

    private func publish(_ record: Record, token: Int) throws {
        try link.producer.send(record, token: token)
        // A report that came during the call, or a refusal, does not ring by itself.
        if link.producer.hasDeliveries { doorbell.ring() }
    }

    private func doChores(at now: Moment) {
        nextChores = now + (slotsHeld > 0 || context.isSinglePass ? Self.choreInterval.busy : Self.choreInterval.idle)
        reporter.beat()
        consumer.commit(uncommitted)
        uncommitted = [:]
        // Polling also tells the group that this member is alive.
        doorbell.ring()
        if let left = machine.readsLeft { context.tally?.setReadsLeft(left) }
        let lag = positions.reduce(0) { $0 + max(0, (consumer.knownEnd(of: $1.key) ?? 0) - $1.value) }
        reporter.metrics.set(.lag, reporter.worker, to: Double(lag))
        reporter.metrics.set(.heldPartitions, reporter.worker, to: Double(held.count))

        let current = pool.outages
        for (source, cause) in current where outages[source] == nil {
            reporter.log(.warning, "The source \(source) is down: \(cause). Only probing it until it answers.")
        }
        for source in outages.keys where current[source] == nil {
            reporter.log(.info, "The source \(source) answers again.")
        }
        outages = current
    }
}
