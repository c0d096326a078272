internal import CKafka

package struct KafkaError: Error, Equatable, Sendable, CustomStringConvertible {
    package enum Kind: Sendable {
        /// A property's name or value is wrong.
        case configuration
        /// The broker will never take this record: it is too large, or not valid for its topic.
        case rejected
        /// The cluster does not allow a topic with these settings.
        case policy
        /// Any other failure. A new client may succeed. A write that failed this way may still have been made.
        case unavailable
    }

    package let kind: Kind
    package let description: String

    package init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description
    }

    init(_ code: rd_kafka_resp_err_t, detail: String? = nil) {
        let rejections = [
            RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE,
            RD_KAFKA_RESP_ERR_INVALID_RECORD,
        ]
        let isPolicy = code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG
        self.init(
            rejections.contains(code) ? .rejected : isPolicy ? .policy : .unavailable,
            detail ?? String(cString: rd_kafka_err2str(code)))
    }

    static func check(_ code: rd_kafka_resp_err_t) throws(KafkaError) {
        guard code == RD_KAFKA_RESP_ERR_NO_ERROR else { throw KafkaError(code) }
    }
}

/// Calls `body` with a buffer for librdkafka's error text, and returns that text with the result.
func withErrorText<Value>(_ body: (UnsafeMutablePointer<CChar>?, Int) -> Value) -> (value: Value, text: String) {
    var buffer = [CChar](repeating: 0, count: 512)
    let value = buffer.withUnsafeMutableBufferPointer { body($0.baseAddress, $0.count) }
    return (value, String(decoding: buffer.prefix { $0 != 0 }.map { UInt8(bitPattern: $0) }, as: UTF8.self))
}
