import JSON
import Messages
import OutputFolder
import Support
import ThreadmillDocuments

/// `status.json`. It is no document: it has no revision, and is rewritten at every poll.
struct StatusFile: JSONWritable {
    static let maxListed = 100

    let sources: [SourceStatus]
    let followed: Int
    let incomplete: [ItemID]
    let now: Moment

    func write(to json: inout JSONWriter) {
        json.object { json in
            json.field("schema", Envelope.schema)
            json.field("updated_at", Timestamp(unixSeconds: now.unixSeconds))
            json.field("sources", sources.map(describe))
            json.field("followed_threads", followed)
            json.field("incomplete_threads", incomplete.count)
            json.field("incomplete_ids", incomplete.prefix(Self.maxListed).map(\.rawValue))
        }
    }

    private func describe(_ source: SourceStatus) -> JSONValue {
        .fields([
            "name": .string(source.name),
            "answered_at": JSONValue(source.answeredAt.map { Timestamp(unixSeconds: $0.unixSeconds).description }),
            "age_seconds": JSONValue(source.answeredAt.map { max(0, Int((now - $0).inSeconds)) }),
            "interval_seconds": .number(String(Double(source.intervalMilliseconds) / 1000)),
            "problem": JSONValue(source.problem),
        ])
    }
}
