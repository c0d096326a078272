/// A record on the `alerts` topic, and the body of a webhook in the format `json`.
public struct AlertRecord: Codable, Hashable, Sendable {
    public static let kind = "alert"

    /// The alert's name.
    public var alert: String
    /// The same when a record or a post is delivered twice.
    public var eventID: String
    public var item: ItemRecord

    private enum CodingKeys: String, CodingKey {
        case alert, item
        case eventID = "event_id"
    }

    package init(alert: String, eventID: String, item: ItemRecord) {
        self.alert = alert
        self.eventID = eventID
        self.item = item
    }
}
