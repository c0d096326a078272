import JSON
import Markup
import ThreadmillDocuments

// The public records, read back as a consumer reads them.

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
        time = json["time"].string.flatMap(Timestamp.init)
        title = json["title"].string
        url = json["url"].string
        domain = url.flatMap(WebLink.domain)
        score = json["score"].int
        commentCount = json["comment_count"].int
        text = json["text"].string ?? ""
        html = json["html"].string ?? ""
        links = json["links"].elements?.compactMap(\.string) ?? []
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
