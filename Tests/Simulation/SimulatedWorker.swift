import DemoUpstream
import Driver
import HTTPClient
import Kafka
import Messages
import Support
import Upstream

/// Drives a real producer or fetcher, and a real request pool, as `Driver` does.
final class SimulatedWorker {
    private let environment: Environment
    private var machine: any Machine
    private var pool: RequestPool
    private var replies: [(due: Moment, ticket: Int, result: HTTPResult)] = []
    private var unsent: [(record: Record, token: Int)] = []
    private var unconfirmed: [Int] = []
    private var positions: [TopicPartition: Offset] = [:]
    private var paused = Set<TopicPartition>()

    var frozenUntil = Moment.distantPast
    /// Its group has gone on without it, and it does not know yet. The broker refuses its commits.
    var isEvicted = false
    var isFinished: Bool { machine.isFinished }

    init(_ machine: any Machine, in environment: Environment) {
        guard let hackerNews = WebAddress("\(DemoWorld.origin)/v0"), let xkcd = WebAddress("\(DemoWorld.origin)/xkcd")
        else { preconditionFailure("The demo's origin is a URL") }
        (self.machine, self.environment) = (machine, environment)
        pool = RequestPool(
            sites: Sites(hackerNews: hackerNews, xkcd: xkcd, algolia: hackerNews),
            concurrency: environment.random.pick([2, 8, 64]),
            isSinglePass: false, seed: environment.random.next())
    }

    func assign(_ starts: [TopicPartition: Offset]) throws {
        if !positions.isEmpty { try send(.revoked(positions.keys.sorted())) }
        (positions, paused, isEvicted) = (starts, [], false)
        try send(.assigned(starts.keys.sorted()))
    }

    /// One turn of the loop. Each thing that is due may also be put off.
    func step(crashRate: Double) throws {
        let now = environment.now
        guard now >= frozenUntil else { return }
        self.crashRate = crashRate
        for token in takeSome(of: &unconfirmed) { try send(.delivered(token)) }
        for (record, token) in takeSome(of: &unsent) {
            environment.append(record)
            if environment.strikes(0.02), unsent.isEmpty { environment.append(record) }
            unconfirmed.append(token)
        }
        for source in positions.keys.sorted() where !isEvicted && !environment.strikes(0.3) {
            for record in environment.records(in: source, from: positions[source] ?? 0) where !paused.contains(source) {
                positions[source] = record.offset + 1
                try send(.record(record))
            }
            try send(.caughtUp(source))
        }
        let due = replies.filter { $0.due <= now }
        replies.removeAll { $0.due <= now }
        for reply in due {
            if let outcome = pool.finish(reply.ticket, with: reply.result, at: now).outcome {
                try send(.outcome(outcome))
            }
        }
        for outcome in pool.advance(to: now) { try send(.outcome(outcome)) }
        try send(.tick)
        while let (ticket, request) = pool.next(at: now) {
            let latency = Duration.milliseconds(
                environment.strikes(0.03) ? environment.random.number(in: 200...3000) : 30)
            replies.append((now + latency, ticket, environment.answer(request)))
        }
    }

    private var crashRate = 0.0

    private func takeSome<Element>(of queue: inout [Element]) -> [Element] {
        let count = environment.strikes(0.5) ? environment.random.number(in: 0...queue.count) / 2 : queue.count
        defer { queue.removeFirst(count) }
        return Array(queue.prefix(count))
    }

    private func send(_ event: Event) throws {
        for action in machine.handle(event, at: environment.now) {
            if environment.strikes(crashRate) { throw Crash() }
            switch action {
            case .read(let read): pool.add(read, at: environment.now)
            case .cancelReads(let owners): pool.cancel(owners: owners)
            case .publish(let record, let token): unsent.append((record, token))
            case .setAside(let letter, let token): unsent.append((letter.record(in: environment.topics), token))
            case .commit(let source, let next):
                if !isEvicted, !environment.strikes(0.1) { environment.committed[source] = next }
            case .setPaused(let isPaused, let source):
                if isPaused { paused.insert(source) } else { paused.remove(source) }
            case .hold(_, let error): throw error
            case .fail(let failure): throw failure
            case .log, .expect, .count, .allIssued: break
            }
        }
    }
}
