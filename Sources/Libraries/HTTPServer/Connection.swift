import Basics
internal import CMicroHTTPD

/// A libmicrohttpd connection.
///
/// Only ``resume()`` is called off the server's threads. The library allows that, and keeps a suspended connection
/// alive until then, which is what makes this safe to send.
package struct Connection: @unchecked Sendable {
    private let handle: OpaquePointer

    package init(handle: OpaquePointer) { self.handle = handle }

    package func suspend() { MHD_suspend_connection(handle) }
    package func resume() { MHD_resume_connection(handle) }

    package func request(method: String, path: String) -> Request {
        func decoded(_ text: String) -> String { text.replacing("+", with: " ").percentDecoded }
        let query = values(MHD_GET_ARGUMENT_KIND).map { (decoded($0), decoded($1)) }
        let headers = values(MHD_HEADER_KIND).map { ($0.lowercased(), $1) }
        return Request(
            method: method, path: path, query: Dictionary(query) { first, _ in first },
            headers: Dictionary(headers) { "\($0), \($1)" })
    }

    /// Queues the response, and returns whether libmicrohttpd accepted it.
    package func send(_ response: Response) -> Bool {
        let made: OpaquePointer?
        switch response.body {
        case .bytes(var bytes): made = MHD_create_response_from_buffer(bytes.count, &bytes, MHD_RESPMEM_MUST_COPY)
        case .stream(let stream): made = stream.makeResponse(on: self)
        }
        guard let made else { return false }
        defer { MHD_destroy_response(made) }
        for (name, value) in response.headers { MHD_add_response_header(made, name, value) }
        return MHD_queue_response(handle, UInt32(response.status), made) == MHD_YES
    }

    private func values(_ kind: MHD_ValueKind) -> [(String, String)] {
        var pairs: [(String, String)] = []
        withUnsafeMutablePointer(to: &pairs) { pairs in
            _ = MHD_get_connection_values(
                handle, kind,
                { context, _, name, value in
                    let pair = (name.map { String(cString: $0) } ?? "", value.map { String(cString: $0) } ?? "")
                    context?.assumingMemoryBound(to: [(String, String)].self).pointee.append(pair)
                    return MHD_YES
                }, pairs)
        }
        return pairs
    }
}
