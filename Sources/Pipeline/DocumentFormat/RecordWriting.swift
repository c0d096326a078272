import JSON
import ThreadmillDocuments

extension ItemRecord: WritableContent {
    package func writeFields(to json: inout JSONWriter) {
        json.field("schema", Envelope.schema)
        json.field("kind", Self.kind)
        json.field("id", id)
        json.field("type", type)
        json.field("state", state)
        json.field("thread_id", threadID)
        json.field("thread_title", threadTitle)
        json.field("thread_url", threadURL)
        json.field("parent", parent)
        json.field("parent_by", parentBy)
        json.field("depth", depth)
        json.field("by", by)
        json.field("time", time)
        json.field("title", title)
        json.field("url", url)
        json.field("domain", domain)
        json.field("score", score)
        json.field("comment_count", commentCount)
        json.field("text", text)
        json.field("html", html)
        json.field("links", links)
        json.field("permalink", permalink)
    }
}

extension RankRecord: WritableContent {
    package func writeFields(to json: inout JSONWriter) {
        json.field("schema", Envelope.schema)
        json.field("kind", Self.kind)
        json.field("event_id", eventID)
        json.field("time", time)
        json.field("id", id)
        json.field("score", score)
        json.field("previous_score", previousScore)
        json.field("comment_count", commentCount)
        json.field("ranks", JSONValue(numbers: ranks))
        json.field("previous_ranks", JSONValue(numbers: previousRanks))
    }
}

extension AlertRecord: WritableContent {
    package func writeFields(to json: inout JSONWriter) {
        json.field("schema", Envelope.schema)
        json.field("kind", Self.kind)
        json.field("alert", alert)
        json.field("event_id", eventID)
        json.field("item", item)
    }
}

extension JSONValue {
    /// An object with its keys in order.
    package init(numbers: [String: Int]) {
        self = .object(numbers.sorted(by: <).map { Member($0.key, JSONValue($0.value)) })
    }

    /// The members of an object that are whole numbers.
    package var numbers: [String: Int] { (members ?? []).reduce(into: [:]) { $0[$1.key] = $1.value.int } }
}
