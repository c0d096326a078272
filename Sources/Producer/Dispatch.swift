import Driver
import Kafka
import Messages
import Support

/// Collects the producer's actions, and keeps count of what the broker has yet to confirm.
struct Dispatch: Sendable {
    let topics: Topics
    private var actions: [Action] = []
    private(set) var undelivered = 0
    /// The latest stamp seen or sent for each key of `control`.
    private var stamps: [String: Moment] = [:]

    init(topics: Topics) { self.topics = topics }

    mutating func add(_ action: Action) { actions.append(action) }

    mutating func issue(_ order: Job.Order, partition: Int = 0, at now: Moment) {
        let job = Job(order, issuedAt: now)
        if let subject = job.subject { add(.expect(subject.description, asOf: now, isJob: true)) }
        publish(topics.record(job, partition: partition))
    }

    /// Its stamp is above any before it, even if an earlier producer's clock was ahead.
    mutating func state(_ fact: Control.Fact, at now: Moment) {
        let key = Control(fact, stamp: now).key
        let control = Control(fact, stamp: max(now, (stamps[key] ?? .distantPast) + .microseconds(1)))
        stamps[key] = control.stamp
        add(.expect(key, asOf: control.stamp, isJob: false))
        publish(topics.record(control))
    }

    /// Says whether the record is later than all others of its key.
    mutating func notice(_ control: Control) -> Bool {
        guard control.stamp > stamps[control.key] ?? .distantPast else { return false }
        stamps[control.key] = control.stamp
        return true
    }

    mutating func setAside(_ record: Received, because cause: String) {
        undelivered += 1
        add(.setAside(DeadLetter(record, worker: "producer", cause: cause), token: 0))
    }

    mutating func confirmed() { undelivered -= 1 }

    mutating func takeActions() -> [Action] {
        defer { actions = [] }
        return actions
    }

    private mutating func publish(_ record: Record) {
        undelivered += 1
        add(.publish(record, token: 0))
    }
}
