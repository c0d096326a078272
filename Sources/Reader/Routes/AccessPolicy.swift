import Basics
import HTTPServer

/// The rules that a request must pass before any route sees it.
struct AccessPolicy: Sendable {
    private static let cookieName = "threadmill_token"

    let settings: ReaderSettings

    /// Refuses requests that another site's page made a browser send. Checking `Origin` stops cross-site writes.
    /// Checking `Host` stops DNS rebinding, where that site points its own name at this address.
    func checkPlace(of request: Request) throws(Refusal) {
        let host = request.headers["host"]?.lowercased() ?? ""
        let name =
            host.hasPrefix("[") ? String(host.dropFirst().prefix { $0 != "]" }) : String(host.prefix { $0 != ":" })
        let isAllowed = settings.allowedHosts.contains { $0.lowercased() == name || $0.lowercased() == host }
        guard name == "localhost" || ListenAddress.isIPAddress(name) || isAllowed else {
            throw Refusal(403, "The reader does not answer under this name. Add it with --allow-host.")
        }
        guard request.isWrite, let origin = request.headers["origin"]?.lowercased() else { return }
        guard origin == "http://\(host)" || origin == "https://\(host)" else {
            throw Refusal(403, "A write from another origin is refused.")
        }
    }

    func checkRights(of request: Request) throws(Refusal) {
        guard
            settings.token.map({ token in offeredTokens(in: request).contains { Self.isSame($0, as: token) } }) ?? true
        else {
            throw Refusal(401, "This reader needs its token, as \"Authorization: Bearer TOKEN\".")
        }
        guard !request.isWrite || !settings.isReadOnly else { throw Refusal(403, "This reader is read-only.") }
    }

    /// A browser cannot add a header to requests for pictures or event streams, so the page exchanges the token for
    /// this cookie.
    var cookie: String? {
        settings.token.map {
            "\(Self.cookieName)=\($0.percentEncoded); Path=/; Max-Age=2592000; HttpOnly; SameSite=Strict"
        }
    }

    private func offeredTokens(in request: Request) -> [String] {
        let words = request.headers["authorization"]?.split(separator: " ") ?? []
        let cookies =
            request.headers["cookie"]?.split(separator: ";").compactMap {
                $0.trimmed.removingPrefix(Self.cookieName + "=")
            } ?? []
        return (words.count == 2 && words[0].lowercased() == "bearer" ? [String(words[1])] : [])
            + cookies.map(\.percentDecoded)
    }

    /// Compares in constant time, so that timing does not show where the two differ.
    private static func isSame(_ offered: String, as token: String) -> Bool {
        zip(offered.utf8, token.utf8).reduce(offered.utf8.count ^ token.utf8.count) { $0 | Int($1.0 ^ $1.1) } == 0
    }
}
