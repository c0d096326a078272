import Kafka
import Support

/// A record that was given up on: the original, with headers in the style of Kafka Connect's.
package struct DeadLetter: Equatable, Sendable {
    private static let prefix = "__connect.errors."

    /// As it was, in its own topic and partition.
    package let original: Record
    /// Nil if it never reached its topic.
    package let offset: Offset?
    package let worker: String
    package let cause: String

    package init(_ original: Record, offset: Offset? = nil, worker: String, cause: String) {
        self.original = original
        self.offset = offset
        self.worker = worker
        self.cause = cause
    }

    package init(_ received: Received, worker: String, cause: String) {
        let original = Record(
            topic: received.source.topic, partition: received.source.partition, key: received.key,
            value: received.value, headers: received.headers)
        self.init(original, offset: received.offset, worker: worker, cause: cause)
    }

    /// Reads a record of the dead-letter topic. Anyone may have written it, so nothing in it is required.
    package init(reading record: Received) {
        func header(_ name: String) -> String? {
            record.headers.last { $0.name == Self.prefix + name }.map { String(utf8: $0.value) }
        }
        let original = Record(
            topic: header("topic") ?? "unknown", partition: header("partition").flatMap { Int($0) }, key: record.key,
            value: record.value, headers: record.headers.filter { !$0.name.hasPrefix(Self.prefix) })
        self.init(
            original, offset: header("offset").flatMap { Int($0) }, worker: header("connector.name") ?? "unknown",
            cause: header("exception.message") ?? "unknown")
    }

    /// Such as `threadmill.requests[0]@17`.
    package var origin: String {
        original.topic + (original.partition.map { "[\($0)]" } ?? "") + (offset.map { "@\($0)" } ?? "")
    }

    package var summary: String { "Set aside \(origin) as a dead letter: \(cause)." }

    package func record(in topics: Topics) -> Record {
        let facts: KeyValuePairs<String, String?> = [
            "topic": original.topic, "partition": original.partition.map(String.init),
            "offset": offset.map(String.init),
            "connector.name": worker, "stage": offset == nil ? "KAFKA_PRODUCE" : "VALUE_CONVERTER",
            "exception.message": cause,
        ]
        let headers = facts.compactMap { name, value in value.map { Header(Self.prefix + name, $0.bytes) } }
        return Record(
            topic: topics[.deadLetters], partition: 0, key: original.key, value: original.value,
            headers: original.headers + headers)
    }
}
