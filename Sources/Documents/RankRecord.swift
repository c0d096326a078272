/// A record on the `ranks` topic: a listed story has a new score, or a new place near the top of a list.
public struct RankRecord: Codable, Hashable, Sendable {
    public static let kind = "rank"
    /// How many places of each list are recorded.
    public static let places = 90

    /// The same when a record is delivered twice.
    public var eventID: String
    public var time: Timestamp
    /// The story's.
    public var id: Int
    public var score: Int?
    /// Nil in a story's first record.
    public var previousScore: Int?
    public var commentCount: Int?
    /// From 1, by the name of the list. A list is absent unless the story is within its first ``places``.
    public var ranks: [String: Int] = [:]
    public var previousRanks: [String: Int] = [:]

    private enum CodingKeys: String, CodingKey {
        case time, id, score, ranks
        case eventID = "event_id"
        case previousScore = "previous_score"
        case commentCount = "comment_count"
        case previousRanks = "previous_ranks"
    }

    package init(eventID: String, time: Timestamp, id: Int) {
        self.eventID = eventID
        self.time = time
        self.id = id
    }
}
