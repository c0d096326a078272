import Kafka
import Messages
import Service
import Support

/// Kafka, as the materializer needs it.
package protocol Publisher {
    func send(_ record: Record, token: Int) throws
    /// Returns once the broker has every record sent so far, but for those whose tokens it returns: it never will.
    func flush() throws -> [Int]
}

/// What the materializer has to tell its driver.
package enum Note: Sendable {
    case log(Log.Level, String)
    case setAside(DeadLetter)
    /// Read no further in this record's partition: it is from a newer release.
    case hold(Received, WireError)
    case settled(String, asOf: Moment, Tally.Verdict?)
    case delivered(documents: [String], events: Int)
    case status([SourceStatus], followed: Int, incomplete: Int)
}

package struct MaterializerSettings: Sendable {
    package var isDemo = false
    /// How long to keep a thread that is no longer followed. Nil is forever.
    package var retain: Duration?
    /// Whether to publish every document to a broker that lacks them. There is no point if it dies with this process.
    package var refillsBroker = true

    package init() {}
}
