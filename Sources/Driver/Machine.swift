import Kafka
import Messages
import Service
import Support
import Upstream

/// A worker that uses the network, as a value: an event goes in, and actions come out.
///
/// It never blocks, logs or reads a clock. The ``Driver`` runs it against Kafka and libcurl; the simulation runs the
/// same code against a model of both.
package protocol Machine: Sendable {
    mutating func handle(_ event: Event, at now: Moment) -> [Action]
    /// When it next needs ``Event/tick``, if nothing happens before.
    var nextWake: Moment { get }
    var isFinished: Bool { get }
    /// For the progress bar: a guess at how many more reads it will make. Nil if its reads are not the bar's.
    var readsLeft: Int? { get }
}

package enum Event: Sendable {
    case assigned([TopicPartition])
    case revoked([TopicPartition])
    case record(Received)
    case caughtUp(TopicPartition)
    case outcome(Outcome)
    /// The broker has the record that was published under this token.
    case delivered(Int)
    /// The broker will never take it. Any other failure ends the session instead.
    case rejected(Int)
    /// Follows each burst of other events, and comes no later than ``Machine/nextWake``.
    case tick
    /// Take no new work, and finish.
    case stop
}

package enum Action: Sendable {
    case read(Read)
    case cancelReads(owners: Set<Int>)
    case publish(Record, token: Int)
    /// Published like any record, and also logged and counted.
    case setAside(DeadLetter, token: Int)
    /// Everything before this offset is finished.
    case commit(TopicPartition, next: Offset)
    case setPaused(Bool, TopicPartition)
    /// Read no further in this record's partition: it is from a newer release.
    case hold(Received, WireError)
    case log(Log.Level, String)
    /// The pass is not over until the materializer has settled this.
    case expect(String, asOf: Moment, isJob: Bool)
    case count(Tally.Verdict, for: String)
    case allIssued
    case fail(Failure)
}
