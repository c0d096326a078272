import Kafka
import KafkaTypes
import Platform

/// The broker of `threadmill broker`, and of `run` without `--brokers`. It is librdkafka's mock cluster, and this module
/// holds all that is done because of that.
///
/// It has no disk and does not compact. It keeps about ``retainedBytes`` of each partition, and drops the oldest.
package struct EmbeddedBroker {
    package static let retainedBytes = 5 << 20

    package let cluster: MockCluster

    package init(topics: [TopicPlan]) throws {
        cluster = try MockCluster()
        let port = LoopbackPort(cluster.address.split(separator: ":").last.flatMap { UInt16($0) } ?? 0)
        // Otherwise the second of two replies waits 40 ms for the client to acknowledge the first.
        port.sendWithoutDelay()
        // The mock empties its wake-up pipe after it has served its commands, so it can miss one that follows another,
        // and then sleeps for a second. A connection to its port wakes it.
        let done = StopSignal()
        defer { done.raise() }
        startThread(named: "knock") { while !done.wait(atMost: .milliseconds(1)) { port.knock() } }
        for plan in topics { try cluster.createTopic(plan) }
    }

    /// `host:port`.
    package var address: String { cluster.address }
}
