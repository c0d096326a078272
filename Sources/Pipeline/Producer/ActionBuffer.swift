import Driver
import Kafka
import Messages
import Support
import Upstream

/// Collects the producer's actions, stamps its records, and counts those that the broker has yet to confirm.
struct ActionBuffer: Sendable {
    let topics: Topics
    /// The time of the event that is being handled.
    var now = Now(instant: .distantPast, wall: .distantPast)
    private(set) var clock = StampClock()
    private(set) var undelivered = 0
    private(set) var jobsIssued = 0
    private var actions: [Action] = []

    init(topics: Topics) { self.topics = topics }

    mutating func add(_ action: Action) { actions.append(action) }

    mutating func log(_ level: LogEntry.Level, _ message: String, _ fields: [String: Int] = [:]) {
        add(.log(LogEntry(level, message, fields)))
    }

    mutating func observe(_ stamp: Stamp) { clock.observe(stamp, at: now.instant) }
    mutating func nextStamp() -> Stamp { clock.next(at: now) }

    mutating func issue(_ order: Job.Order) {
        let job = Job(order, issuedAt: nextStamp())
        if let subject = job.subject { add(.progress(.issued(.job(subject), job.issuedAt))) }
        jobsIssued += 1
        publish(topics.record(job), as: .job)
    }

    /// One notice for each partition of the Hacker News jobs topic, in order. Returns their stamp.
    mutating func issue(_ notices: [Notice]) -> Stamp {
        let stamp = nextStamp()
        for (partition, var notice) in notices.enumerated() {
            notice.sentAt = now.wall
            publish(topics.record(Job(.notice(notice), issuedAt: stamp), partition: partition), as: .job)
        }
        return stamp
    }

    /// Publishes the fact on `control`, and returns its stamp.
    @discardableResult mutating func state(_ fact: Control.Fact) -> Stamp {
        let control = Control(fact, stamp: nextStamp())
        add(.progress(.issued(.control(key: control.key), control.stamp)))
        publish(topics.record(control), as: .control)
        return control.stamp
    }

    mutating func deadLetter(_ record: ConsumerRecord, cause: String) {
        undelivered += 1
        add(.deadLetter(record, cause: cause))
    }

    mutating func acknowledged() {
        precondition(undelivered > 0, "Each record is acknowledged once")
        undelivered -= 1
    }

    mutating func takeActions() -> [Action] {
        defer { actions = [] }
        return actions
    }

    private mutating func publish(_ record: ProducerRecord, as token: DeliveryToken) {
        undelivered += 1
        add(.publish(record, token))
    }
}
