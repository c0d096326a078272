internal import CKafka
import MockBroker

extension EmbeddedBroker {
    /// The protocol's numbers for them.
    package enum RequestType: Int16 {
        case produce = 0
        case offsetFetch = 9
    }

    /// Drops and refuses connections, or takes them again. The records stay.
    package func setReachable(_ isReachable: Bool) {
        _ = (isReachable ? rd_kafka_mock_broker_set_up : rd_kafka_mock_broker_set_down)(cluster.handle, 1)
    }

    /// Answers so many of these as a broker does that is still taking the partition or the group over.
    package func refuse(_ request: RequestType, times count: Int) {
        let error =
            switch request {
            case .produce: RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION
            case .offsetFetch: RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS
            }
        rd_kafka_mock_push_request_errors_array(
            cluster.handle, request.rawValue, count, Array(repeating: error, count: count))
    }
}
