import JSON
import Markup
import ThreadmillDocuments

// The public documents and records, read back as a consumer reads them.

extension JSONValue {
    /// A document nests a feed's values, which may be as deep as any reply, within a few levels of its own.
    package init(parsingDocument bytes: [UInt8]) throws(JSONSyntaxError) {
        try self.init(parsing: bytes, maxDepth: Self.maxDepth + 8)
    }
}

extension StoryThread {
    package init(document json: JSONValue) {
        self.init(
            id: json["id"].int ?? 0, type: json["type"].string, state: json.state, title: json["title"].string,
            url: json["url"].string, by: json["by"].string, score: json["score"].int, time: json.time,
            text: json["text"].string ?? "", html: json["html"].string ?? "", links: json.links,
            options: (json["options"].elements ?? []).map {
                PollOption(id: $0["id"].int ?? 0, text: $0["text"].string ?? "", score: $0["score"].int)
            }, followed: json["followed"].bool ?? false,
            missing: (json["missing"].elements ?? []).map {
                MissingItem(id: $0["id"].int ?? 0, reason: $0["reason"].string ?? "")
            }, comments: (json["comments"].elements ?? []).map(Comment.init(document:)))
        storyID = json["story_id"].int
    }
}

extension Comment {
    fileprivate init(document json: JSONValue) {
        self.init(
            id: json["id"].int ?? 0, parent: json["parent"].int ?? 0, depth: max(0, json["depth"].int ?? 0),
            state: json.state, by: json["by"].string, time: json.time, text: json["text"].string ?? "",
            html: json["html"].string ?? "", links: json.links)
    }
}

extension JSONValue {
    fileprivate var state: ItemState { self["state"].string.map(ItemState.init) ?? .live }
    fileprivate var time: Timestamp? { self["time"].string.flatMap(Timestamp.init) }
    fileprivate var links: [String] { self["links"].elements?.compactMap(\.string) ?? [] }
}

extension ItemRecord {
    /// Nil unless it is an item record.
    package init?(record json: JSONValue) {
        guard let id = json["id"].int, let thread = json["thread_id"].int else { return nil }
        self.init(id: id, threadID: thread, fields: json)
        threadTitle = json["thread_title"].string
        threadURL = json["thread_url"].string
    }

    /// The item of a change event, with its context. Nil unless the item is live.
    package init?(event json: JSONValue) {
        let (item, thread) = (json["item"], json["thread"])
        guard let id = item["id"].int, let threadID = thread["id"].int, item["state"].string == ItemState.live.rawValue
        else { return nil }
        self.init(id: id, threadID: threadID, fields: item)
        threadTitle = thread["title"].string
        threadURL = thread["url"].string
        if parent != nil { type = "comment" }
    }

    private init(id: Int, threadID: Int, fields json: JSONValue) {
        self.init(id: id, threadID: threadID)
        type = json["type"].string
        parent = json["parent"].int
        parentBy = json["parent_by"].string
        depth = json["depth"].int
        by = json["by"].string
        time = json.time
        title = json["title"].string
        url = json["url"].string
        domain = url.flatMap(WebLink.domain)
        score = json["score"].int
        commentCount = json["comment_count"].int
        text = json["text"].string ?? ""
        html = json["html"].string ?? ""
        links = json.links
    }
}

extension AlertRecord {
    package init?(record json: JSONValue) {
        guard let alert = json["alert"].string, let id = json["event_id"].string,
            let item = ItemRecord(record: json["item"])
        else { return nil }
        self.init(alert: alert, eventID: id, item: item)
    }
}
