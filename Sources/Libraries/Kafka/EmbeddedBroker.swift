internal import CKafka
import Support

/// librdkafka's mock cluster: a broker within this process that speaks the real protocol on a loopback port.
///
/// It has no disk and does not compact. It keeps about ``retainedBytes`` of each partition and drops the oldest.
///
/// It lasts as long as the process: it holds nothing to save, and one teardown in twenty sleeps for a second.
package struct EmbeddedBroker {
    package static let retainedBytes = 5 << 20

    /// `host:port`.
    package let address: String
    private let cluster: OpaquePointer
    private let port: LoopbackPort

    package init(topics: [TopicPlan]) throws(KafkaError) {
        let host = try Client(RD_KAFKA_PRODUCER, settings: KafkaSettings(properties: [:]), events: 0)
        guard let cluster = rd_kafka_mock_cluster_new(Unmanaged.passRetained(host).takeUnretainedValue().handle, 1)
        else { throw KafkaError(.unavailable, "the embedded broker cannot listen on loopback") }
        self.cluster = cluster
        address = String(cString: rd_kafka_mock_cluster_bootstraps(cluster))
        port = LoopbackPort(address.split(separator: ":").last.flatMap { UInt16($0) } ?? 0)
        // Otherwise the second of two replies waits 40 ms for the client to acknowledge the first.
        port.sendWithoutDelay()
        let codes = keptAwake { topics.map { rd_kafka_mock_topic_create(cluster, $0.name, Int32($0.partitions), 1) } }
        for code in codes { try KafkaError.check(code) }
    }

    /// Drops and refuses connections, or takes them again. The records stay.
    package func setReachable(_ isReachable: Bool) {
        _ = keptAwake { (isReachable ? rd_kafka_mock_broker_set_up : rd_kafka_mock_broker_set_down)(cluster, 1) }
    }

    /// The protocol's numbers for them.
    package enum Request: Int16 {
        case produce = 0
        case offsetFetch = 9
    }

    /// Answers so many of these as a broker does that is still taking the partition or the group over.
    package func refuse(_ request: Request, times count: Int) {
        let error =
            switch request {
            case .produce: RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION
            case .offsetFetch: RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS
            }
        rd_kafka_mock_push_request_errors_array(cluster, request.rawValue, count, Array(repeating: error, count: count))
    }

    /// The mock empties its wake-up pipe after it has served its commands, so it can miss one that follows another,
    /// and then sleeps for a second. A knock at its port wakes it.
    private func keptAwake<Value>(_ commands: () -> Value) -> Value {
        let done = StopSignal()
        defer { done.raise() }
        startThread(named: "knock") { [port] in
            while !done.wait(atMost: .milliseconds(1)) { port.knock() }
        }
        return commands()
    }
}
