import Basics
import DocumentFormat
import HTTPServer
import Messages
import Observability

/// Checks each request against the access policy, and answers it from its route.
struct Router: Sendable {
    let settings: ReaderSettings
    let library: DocumentLibrary
    let bookmarks: Bookmarks
    let indexer: Indexer
    let events: EventHub
    let monitor: Monitor

    private static let standingHeaders = [
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
    ]

    func respond(to request: Request) -> Response {
        var response: Response
        do { response = try admit(request) } catch let refusal as Refusal {
            response =
                refusal.status == 401 && request.path.isEmpty && !request.isWrite
                ? Page.response(status: 401) : refusal.response
            if refusal.status == 401 { response.headers["WWW-Authenticate"] = "Bearer" }
        } catch {
            monitor.log.write(.error, "reader", "A request failed: \(error).")
            response = Refusal(500, "The reader cannot use its state folder. Its log has the cause.").response
        }
        response.headers.merge(Self.standingHeaders) { own, _ in own }
        return response
    }

    private func admit(_ request: Request) throws -> Response {
        let policy = AccessPolicy(settings: settings)
        try policy.checkPlace(of: request)
        // The health routes need no token, since an orchestrator's probes have none.
        if request.isWrite || (request.path != ["healthz"] && request.path != ["readyz"]) {
            try policy.checkRights(of: request)
        }
        if request.path.count == 4, request.path[0] == "api", let sort = Bookmarks.Sort(rawValue: request.path[1]),
            request.isWrite
        {
            return try setBookmark(sort, request)
        }
        if request.path.count == 3, request.path.starts(with: ["api", "requests"]) { return try ask(request) }
        guard !request.isWrite else { throw Refusal(405, "This route takes no \(request.method.abridged(to: 10)).") }
        switch request.path.first {
        case nil: return Page.response(status: 200)
        case "media": return try picture(at: request.path.dropFirst().joined(separator: "/"))
        case "api": return try read(Array(request.path.dropFirst()), request, policy: policy)
        default:
            guard let response = monitor.respond(to: request) else { throw Refusal.absent("route") }
            return response
        }
    }

    private func read(_ path: [String], _ request: Request, policy: AccessPolicy) throws -> Response {
        if path.count == 2, let kind = DocumentKind.all.first(where: { $0.isConfigurable && $0.route == path[0] }) {
            return try page(of: DocumentKey(kind, path[1]), request)
        }
        switch (path.first, path.count) {
        case ("sources", 1): return .json(sources())
        case (DocumentKind.comicIndex.route, 1): return try page(of: .comicIndex, request)
        case (DocumentKind.thread.route, 2): return try thread(path[1])
        case (DocumentKind.comic.route, 2): return try comic(path[1])
        case (DocumentKind.feed.route, 3): return try feedEntry(EntryKey(checking: "feed:\(path[1])", id: path[2]))
        case ("search", 1): return try search(request)
        case ("favourites", 1): return try page(of: .favourites, request)
        case ("hidden", 1): return try page(of: .hidden, request)
        case ("favourites", 3): return try copy(of: key(in: request))
        case ("marks", 3): return try bookmarkState(of: key(in: request))
        case ("events", 1):
            guard request.method == "GET" else { throw Refusal(405, "This route takes GET.") }
            guard let stream = events.open() else {
                throw Refusal(503, "There are \(EventHub.maxStreams) event streams open already.")
            }
            return Response(type: "text/event-stream", body: .stream(stream))
        case ("session", 1):
            var response = Response.json(.fields([:]))
            response.headers["Set-Cookie"] = policy.cookie
            return response
        default: throw Refusal.absent("route")
        }
    }

    private func picture(at path: String) throws -> Response {
        guard let bytes = try library.picture(at: path) ?? bookmarks.picture(at: path),
            let format = PictureFormat(of: bytes)
        else { throw Refusal.absent("picture") }
        var response = Response(type: format.mediaType, body: .bytes(bytes))
        response.headers["Cache-Control"] = "private, max-age=3600"
        return response
    }

    private func ask(_ request: Request) throws -> Response {
        guard request.method == "POST" else { throw Refusal(405, "This route takes POST.") }
        switch settings.ask(request.path[2]) {
        case .accepted: return .json(.fields(["requested": .string(request.path[2])]), status: 202)
        case .malformed: throw Refusal(400, "Ask for a story's ID, hn:ID or xkcd:NUMBER.")
        case .noBroker: throw Refusal(503, "The reader has no broker to ask. Give it one with --brokers.")
        case .brokerAway: throw Refusal(503, "The broker did not take the request. Try again shortly.")
        }
    }
}
