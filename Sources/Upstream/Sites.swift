import HTTPClient
import JSON
import Messages
import Support

/// Where each source is. It turns a ``Resource`` into a request, and a response into a ``Reply``.
package struct Sites: Sendable {
    private let hackerNews: Site
    private let xkcd: Site
    private let algolia: Site
    private let feeds: [Slug: FeedDefinition]

    private struct Site {
        let base: String
        let origins: Set<Origin>

        init(_ address: WebAddress, also other: WebAddress? = nil) {
            base = address.text.hasSuffix("/") ? String(address.text.dropLast()) : address.text
            origins = Set([address.origin, other?.origin].compactMap { $0 })
        }
    }

    package init(hackerNews: WebAddress, xkcd: WebAddress, algolia: WebAddress, feeds: [FeedDefinition] = []) {
        self.hackerNews = Site(hackerNews)
        self.xkcd = Site(xkcd, also: WebAddress("https://imgs.xkcd.com"))
        self.algolia = Site(algolia)
        self.feeds = Dictionary(feeds.map { ($0.name, $0) }) { first, _ in first }
    }

    /// The one way to a request, so that no origin is asked unless it was configured for that source.
    func request(for resource: Resource, redirectedTo target: WebAddress? = nil) throws(ReadFailure) -> HTTPRequest {
        var (url, address) = ("", target)
        switch resource {
        case .item(let id): url = hackerNews.base + "/item/" + id.description + ".json"
        case .list(let name): url = "\(hackerNews.base)/\(name)stories.json"
        case .updates: url = "\(hackerNews.base)/updates.json"
        case .newestItem: url = "\(hackerNews.base)/maxitem.json"
        case .comic(let id): url = "\(xkcd.base)\(id.map { "/\($0)" } ?? "")/info.0.json"
        case .search(let query): url = algolia.base + Algolia.path(for: query)
        case .comicPicture(let picture), .feedPicture(_, let picture): address = target ?? picture
        case .feed(let name, _): if target == nil { address = try definition(of: name).url }
        }
        guard let address else { return HTTPRequest(url: url, maxBodyBytes: resource.maxBytes) }
        guard try origins(of: resource.source).contains(address.origin) else {
            let verb = target == nil ? "it is on" : "it redirects to"
            throw ReadFailure(.refused, "\(verb) \(address.origin), which is not a configured origin")
        }
        var request = HTTPRequest(url: address.text, maxBodyBytes: resource.maxBytes)
        if case .feed(let name) = resource.source {
            try definition(of: name).prepare(&request, for: resource, at: address.origin)
        }
        return request
    }

    func interpret(_ response: HTTPResponse, to resource: Resource, askedAt: Stamp) throws(ReadFailure) -> Reply {
        switch (response.status, resource) {
        case (200..<300, _): break
        case (304, .feed(_, .some)): return .unchanged
        case (404, .comicPicture), (410, .comicPicture), (404, .feedPicture), (410, .feedPicture),
            (401...403, .feedPicture):
            throw ReadFailure(.refused, "HTTP \(response.status)")
        default:
            // Firebase answers 401 for a while about items that are quite alive.
            let isServerError = response.status >= 500 || response.status == 429 || response.status == 408
            throw ReadFailure(
                isServerError ? .serverError : .absent, "HTTP \(response.status)", retryAfter: response.retryAfter,
                isRefusal: [401, 403, 429, 503].contains(response.status))
        }
        switch resource {
        case .item(let id): return .item(try HackerNews.item(id, from: Self.json(response.body), readAt: askedAt))
        case .list: return .ids(try HackerNews.ids(in: Self.json(response.body)))
        case .updates: return .ids(try HackerNews.ids(in: Self.json(response.body)["items"]))
        case .newestItem: return .ids(try HackerNews.ids(in: .array([Self.json(response.body)])))
        case .comic(let id): return .comic(try XKCD.comic(id, from: Self.json(response.body)))
        case .search: return .hits(try Algolia.hits(in: Self.json(response.body)))
        case .feed(let name, _): return try definition(of: name).read(response)
        case .comicPicture, .feedPicture:
            // A login page can stand in for a picture as for anything else, so this is tried again a few times.
            if let picture = Picture(response.body) { return .picture(picture) }
            let head = response.body.prefix(256)
            let isOtherFormat = head.contains(0) || (head.holds("<svg".bytes) && !head.holds("html".bytes))
            throw isOtherFormat ? ReadFailure(.refused, Self.noPicture.reason) : Self.noPicture
        }
    }

    static let noPicture = ReadFailure(.absent, "it is not a PNG, JPEG, GIF or WebP")

    static func json(_ body: [UInt8]) throws(ReadFailure) -> JSONValue {
        do { return try JSONValue(parsing: body) } catch {
            if error.isTooDeep { throw ReadFailure(.refused, "the reply is \(error.problem)") }
            let found =
                body.isEmpty ? "it is empty" : body.first { $0 > 0x20 } == 0x3C ? "it looks like HTML" : "\(error)"
            throw ReadFailure(.serverError, "the reply is not JSON (\(found))")
        }
    }

    private func origins(of source: SiteID) throws(ReadFailure) -> Set<Origin> {
        switch source {
        case .hackerNews: hackerNews.origins
        case .xkcd: xkcd.origins
        case .algolia: algolia.origins
        case .feed(let name): try definition(of: name).origins
        }
    }

    private func definition(of name: Slug) throws(ReadFailure) -> FeedDefinition {
        guard let definition = feeds[name] else {
            throw ReadFailure(.refused, "this fetcher has no such feed; give it the producer's --feeds file")
        }
        return definition
    }
}
