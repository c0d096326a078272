import JSON
import Messages

/// The replies of xkcd's API.
enum XKCD {
    static func comic(_ wanted: ComicID?, from json: JSONValue) throws(ReadFailure) -> RawComic {
        guard let id = json["num"].int.flatMap(ComicID.init), id == wanted ?? id
        else { throw ReadFailure(.absent, "the reply is not that comic") }
        func number(_ key: String) -> Int? { json[key].scalarText.flatMap { Int($0) } }
        var comic = RawComic(id: id)
        // `safe_title` loses text, so it is only the fallback.
        comic.title = json["title"].string ?? json["safe_title"].string
        comic.alt = json["alt"].string
        comic.transcript = json["transcript"].string
        (comic.year, comic.month, comic.day) = (number("year"), number("month"), number("day"))
        // A comic that is a program has a bare folder here.
        comic.imageURL = json["img"].string.flatMap { $0.isEmpty || $0.hasSuffix("/") ? nil : $0 }
        comic.hasExtraParts = json["extra_parts"] != .null
        return comic
    }
}
