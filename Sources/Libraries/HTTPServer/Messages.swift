import Basics

package struct Request: Sendable {
    package var method: String
    /// The parts between slashes, each decoded by itself, so that `%2F` stays within its part.
    package var path: [String]
    package var query: [String: String]
    /// By name in lower case.
    package var headers: [String: String]

    package init(method: String = "GET", path: String, query: [String: String] = [:], headers: [String: String] = [:]) {
        self.method = method
        self.path = path.utf8.split(separator: UInt8(ascii: "/")).map { Substring($0).percentDecoded }
        self.query = query
        self.headers = headers
    }
}

package struct Response: Sendable {
    package enum Body: Sendable {
        case bytes([UInt8])
        /// Stays open, and sends whatever is put in the stream.
        case stream(ResponseStream)
    }

    package var status: Int
    package var headers: [String: String]
    package var body: Body

    package init(status: Int = 200, type: String, body: Body) {
        self.status = status
        self.headers = ["Content-Type": type]
        self.body = body
    }

    package static func text(_ text: String, status: Int = 200) -> Response {
        Response(status: status, type: "text/plain; charset=utf-8", body: .bytes(text.bytes))
    }

    package static func json(_ bytes: [UInt8], status: Int = 200) -> Response {
        Response(status: status, type: "application/json", body: .bytes(bytes))
    }
}
