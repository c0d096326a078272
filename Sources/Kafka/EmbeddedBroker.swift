internal import CKafka
import Glibc
import Support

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
        let codes = keptAwake { topics.map { rd_kafka_mock_topic_create(cluster, $0.name, Int32($0.partitions), 1) } }
        for code in codes { try KafkaError.check(code) }
    }

    deinit { keptAwake { rd_kafka_mock_cluster_destroy(cluster) } }

    /// Drops every connection and refuses new ones, or takes them again.
    package func setReachable(_ isReachable: Bool) {
        _ = keptAwake { (isReachable ? rd_kafka_mock_broker_set_up : rd_kafka_mock_broker_set_down)(cluster, 1) }
    }

    /// The mock empties its wake-up pipe after it has served its commands, so it can miss one that follows another,
    /// and then sleeps for a second. A knock at its port wakes it.
    private func keptAwake<Value>(_ commands: () -> Value) -> Value {
        let (done, port) = (StopSignal(), address.split(separator: ":").last.flatMap { UInt16($0) } ?? 0)
        defer { done.raise() }
        startThread(named: "knock") {
            while !done.wait(atMost: .milliseconds(1)) { Self.knock(at: port) }
        }
        return commands()
    }

    private static func knock(at port: UInt16) {
        let socket = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
        defer { close(socket) }
        var loopback = sockaddr_in()
        (loopback.sin_family, loopback.sin_port) = (sa_family_t(AF_INET), port.bigEndian)
        loopback.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        withUnsafeBytes(of: loopback) {
            _ = connect(socket, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
        }
    }
}
