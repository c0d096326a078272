import HTTP
import Model
import Platform
import Primitives
import Requests

/// Reads upstream for a command that needs no broker, with the same retries and manners as a fetcher. It blocks.
package final class DirectReader {
    /// So many tasks are under way at a time, which bounds the memory that they take.
    private static let maxActiveTasks = 64

    private let http: HTTPClient
    package let retryFor: Duration
    private var pool: RequestPool
    private var nextRequest = Instant.distantPast
    /// Requests a second. Nil is unlimited.
    package var rate: Int?
    /// Once it is raised, reads and tasks end with no result.
    package var stop: StopSignal?

    package init(sites: ConfiguredSites, http settings: HTTPClient.Settings, concurrency: Int, retryFor: Duration) {
        self.retryFor = retryFor
        http = HTTPClient(settings: settings, maxIdleConnections: concurrency)
        pool = RequestPool(sites: sites, concurrency: concurrency, mode: .singlePass, seed: .random(in: 0 ... .max))
    }

    /// What the site says that it lacks is tried only briefly.
    package func read(_ resources: [Resource], from site: SiteID = .hackerNews, each: (ReadResult) -> Void) {
        for resource in resources {
            var read = Read(resource, from: site, retryBudget: retryFor)
            read.maxAttemptsWhenAbsent = 3
            pool.add(read, at: .now)
        }
        var outstanding = resources.count
        while outstanding > 0, stop?.isRaised != true {
            for outcome in awaitOutcomes() {
                outstanding -= 1
                each(outcome)
            }
        }
    }

    package func read(_ resource: Resource, from site: SiteID = .hackerNews) -> Result<Reply, ReadFailure> {
        var result = Result<Reply, ReadFailure>.failure(ReadFailure(.unreachable, "it was not asked for"))
        read([resource], from: site) { result = $0.result }
        return result
    }

    /// Runs the tasks, and hands on each one's snapshots as it ends.
    package func run(_ tasks: some Sequence<any FetchTask>, finished: ([Snapshot.Content]) -> Void) {
        var waiting = tasks.makeIterator()
        var active: [TaskID: any FetchTask] = [:]
        var snapshots: [TaskID: [Snapshot.Content]] = [:]
        var lastID = TaskID()
        func follow(_ step: TaskStep, of id: TaskID) {
            if step.cancelsReads { pool.cancel(owners: [id]) }
            for var read in step.reads {
                read.owner = id
                pool.add(read, at: .now)
            }
            snapshots[id, default: []] += step.snapshots
            guard step.isLast else { return }
            active[id] = nil
            finished(snapshots.removeValue(forKey: id) ?? [])
        }
        while true {
            while active.count < Self.maxActiveTasks, var task = waiting.next() {
                let (id, step) = (lastID.next(), task.begin())
                active[id] = task
                follow(step, of: id)
            }
            guard !active.isEmpty, stop?.isRaised != true else { return }
            for outcome in awaitOutcomes() {
                if let step = active[outcome.owner]?.absorb(outcome, at: .current) { follow(step, of: outcome.owner) }
            }
        }
    }

    /// One turn: starts what may start, and waits a little for replies.
    private func awaitOutcomes() -> [ReadResult] {
        let now = Instant.now
        var outcomes = pool.advance(to: now)
        // A later stamp than a read's own is all that is asked of it here.
        while now >= nextRequest, let (ticket, request) = pool.next(at: now, stamp: Stamp(microseconds: 1)) {
            http.start(request, ticket: ticket)
            if let rate { nextRequest = max(nextRequest, now - .milliseconds(20)) + .seconds(1) / rate }
        }
        let wake = min(pool.nextWake(after: now), nextRequest > now ? nextRequest : now + .seconds(1))
        _ = http.wait(atMost: outcomes.isEmpty ? wake - now : .zero) { ticket, result in
            if let outcome = pool.finish(ticket, with: result, at: .now).outcome { outcomes.append(outcome) }
        }
        return outcomes
    }
}
