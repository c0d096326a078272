import HTTP
import JSON
import Primitives

extension DemoWorld {
    /// The address that the demo's documents show. No such host can exist.
    package static let origin = "http://demo.invalid"

    /// Serves Hacker News's API under `/v0`, xkcd's under `/xkcd`, Algolia's under `/algolia`, and two `/feeds`.
    package func respond(to request: Request) -> Response {
        let base = request.headers["host"].map { "http://\($0)" } ?? Self.origin
        let name = request.path.last ?? ""
        let stem = String(name.prefix { $0 != "." })
        var json: JSONValue?
        switch Array(request.path.dropLast()) {
        case ["v0", "item"]: json = Int(stem).flatMap(item) ?? .null
        case ["v0", "user"]: json = user(stem)
        case ["v0"] where stem == "maxitem": json = JSONValue(newest)
        case ["v0"] where stem == "updates":
            json = .fields(["items": Self.list(announcements), "profiles": .array([])])
        case ["v0"]: json = stories(in: stem).map(Self.list)
        case ["algolia"]: json = .fields(["hits": .array(hits(for: request.query["query"] ?? ""))])
        case ["feeds"]: json = DemoFeeds.reply(named: stem)
        case ["pictures"]: return Self.picture(Int(stem).map(DemoFeeds.picture))
        case ["xkcd", "comics"]: return Self.picture(Int(stem).flatMap { $0 > 0 ? DemoComics.picture($0) : nil })
        case ["xkcd"]: json = comics > 0 ? DemoComics.record(comics, base: base) : nil
        case let path where path.count == 2 && path[0] == "xkcd":
            json = Int(path[1]).flatMap { $0 >= 1 && $0 <= comics ? DemoComics.record($0, base: base) : nil }
        default: break
        }
        return json.map { .json($0.jsonBytes) } ?? .text("Not found", status: 404)
    }

    private static func list(_ ids: [Int]) -> JSONValue { .array(ids.map { JSONValue($0) }) }

    private static func picture(_ bytes: [UInt8]?) -> Response {
        bytes.map { Response(type: "image/png", body: .bytes($0)) } ?? .text("Not found", status: 404)
    }

    /// As the API gives it.
    package func item(_ id: Int) -> JSONValue? {
        guard let item = items[id] ?? past?[id] else { return nil }
        let all = JSONValue.fields([
            "by": JSONValue(item.by), "dead": item.isDead ? .bool(true) : .null,
            "deleted": item.isDeleted ? .bool(true) : .null, "descendants": JSONValue(item.descendants),
            "id": JSONValue(id),
            "kids": item.kids.isEmpty ? .null : Self.list(item.kids), "parent": JSONValue(item.parent),
            "parts": item.parts.isEmpty ? .null : Self.list(item.parts), "score": JSONValue(item.score),
            "text": JSONValue(item.text), "time": JSONValue(item.time), "title": JSONValue(item.title),
            "type": .string(item.type), "url": JSONValue(item.url),
        ])
        return .object(all.members?.filter { $0.value != .null } ?? [])
    }

    private func user(_ name: String) -> JSONValue {
        let submitted = items.filter { $0.value.by == name }.keys.sorted(by: >) + (past?.submissions(by: name) ?? [])
        guard !submitted.isEmpty else { return .null }
        return .fields([
            "id": .string(name), "created": JSONValue(1_500_000_000), "karma": JSONValue(submitted.count),
            "about": .string("A <i>made-up</i> user of the demo."), "submitted": Self.list(submitted),
        ])
    }

    private func stories(in list: String) -> [Int]? {
        func titled(_ part: String) -> [Int] { top.filter { items[$0]?.title?.contains(part) == true } }
        switch list {
        case "topstories": return top
        case "newstories": return top.sorted { items[$0]?.time ?? 0 > items[$1]?.time ?? 0 }
        case "beststories": return top.sorted { items[$0]?.score ?? 0 > items[$1]?.score ?? 0 }
        case "askstories": return titled("Ask HN")
        case "showstories": return titled("Show HN")
        case "jobstories": return titled("is hiring")
        default: return nil
        }
    }

    private func hits(for query: String) -> [JSONValue] {
        let wanted = query.lowercased().bytes
        let matches = top.flatMap(subtree).filter {
            (items[$0]?.title ?? items[$0]?.text ?? "").lowercased().bytes[...].holds(wanted)
        }
        return matches.sorted { items[$0]?.time ?? 0 > items[$1]?.time ?? 0 }.prefix(100).compactMap { id in
            guard let item = items[id], let story = items[root(of: id)] else { return nil }
            let isComment = item.parent != nil
            return .fields([
                "objectID": .string(String(id)), "author": JSONValue(item.by), "created_at_i": JSONValue(item.time),
                "story_id": JSONValue(root(of: id)), "_tags": .array([.string(isComment ? "comment" : "story")]),
                isComment ? "story_title" : "title": JSONValue(story.title),
                isComment ? "story_url" : "url": JSONValue(story.url),
                isComment ? "comment_text" : "story_text": JSONValue(item.text),
            ])
        }
    }
}
