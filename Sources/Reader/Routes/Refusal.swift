import HTTPServer
import JSON

/// An error reply.
struct Refusal: Error {
    let status: Int
    let message: String

    init(_ status: Int, _ message: String) { (self.status, self.message) = (status, message) }

    static func absent(_ what: String) -> Refusal { Refusal(404, "There is no such \(what).") }

    var response: Response { .json(JSONValue.fields(["error": .string(message)]).jsonBytes, status: status) }
}

/// The part of a long answer that was asked for.
struct Window {
    static let maxLimit = 500

    let offset: Int
    let limit: Int

    init(_ request: Request) throws(Refusal) {
        func number(_ name: String, default fallback: Int) throws(Refusal) -> Int {
            guard let text = request.query[name], !text.isEmpty else { return fallback }
            guard let number = Int(text), number >= 0 else {
                throw Refusal(400, "\(name) must be a whole number, 0 or more.")
            }
            return number
        }
        offset = try number("offset", default: 0)
        limit = min(try number("limit", default: 50), Self.maxLimit)
    }

    func of<Element>(_ all: [Element]) -> ArraySlice<Element> { all.dropFirst(offset).prefix(limit) }
}

extension Response {
    static func json(_ value: JSONValue, status: Int = 200) -> Response { .json(value.jsonBytes, status: status) }

    static func page(total: Int, items: [JSONValue]) -> Response {
        .json(.fields(["total": JSONValue(total), "items": .array(items)]))
    }
}

extension Request {
    var isWrite: Bool { method != "GET" && method != "HEAD" }

    func isOn(_ name: String) -> Bool { query[name] == "1" || query[name] == "true" }
}
