internal import CKafka

/// librdkafka's mock cluster: a broker within this process that speaks the real protocol on a loopback port.
///
/// It has no disk and does not compact. It keeps about ``retainedBytes`` of each partition and drops the oldest.
package final class EmbeddedBroker {
    package static let retainedBytes = 5 << 20

    /// `host:port`.
    package let address: String
    private let client: Client
    private let cluster: OpaquePointer

    package init(topics: [TopicPlan]) throws(KafkaError) {
        client = try Client(RD_KAFKA_PRODUCER, settings: KafkaSettings(properties: [:]), events: 0)
        guard let cluster = rd_kafka_mock_cluster_new(client.handle, 1)
        else { throw KafkaError(.unavailable, "the embedded broker cannot listen on loopback") }
        self.cluster = cluster
        address = String(cString: rd_kafka_mock_cluster_bootstraps(cluster))
        for topic in topics {
            try KafkaError.check(rd_kafka_mock_topic_create(cluster, topic.name, Int32(topic.partitions), 1))
        }
    }

    deinit { rd_kafka_mock_cluster_destroy(cluster) }

    /// Drops every connection and refuses new ones, or takes them again.
    package func setReachable(_ isReachable: Bool) {
        _ = (isReachable ? rd_kafka_mock_broker_set_up : rd_kafka_mock_broker_set_down)(cluster, 1)
    }
}
