internal import CCurl
import Support

/// One libcurl easy handle, used for one request after another.
final class Transfer {
    let handle: UnsafeMutableRawPointer
    private(set) var ticket = 0
    private var request = HTTPRequest(url: "", maxBodyBytes: 0)
    private var body: [UInt8] = []
    private var headers: UnsafeMutablePointer<curl_slist>?
    private var peers: UnsafeMutablePointer<curl_slist>?

    init(settings: HTTPClient.Settings) {
        guard let handle = curl_easy_init() else { preconditionFailure("libcurl is out of memory") }
        self.handle = handle
        curl_set_long(handle, CURLOPT_NOSIGNAL, 1)
        curl_set_long(handle, CURLOPT_TCP_KEEPALIVE, 1)
        curl_set_long(handle, CURLOPT_TIMEOUT_MS, Int(settings.timeout.timeoutMilliseconds))
        curl_set_text(handle, CURLOPT_PROTOCOLS_STR, "http,https")
        curl_set_text(handle, CURLOPT_USERAGENT, settings.userAgent)
        curl_set_text(handle, CURLOPT_ACCEPT_ENCODING, "gzip")
        // With a folder of certificates set beside the bundle, libcurl parses the bundle anew for each connection.
        curl_set_text(handle, CURLOPT_CAPATH, nil)
        if let file = settings.certificateFile { curl_set_text(handle, CURLOPT_CAINFO, file) }
        if let peer = settings.onlyPeer {
            peers = curl_slist_append(nil, "::\(peer)")
            curl_set_pointer(handle, CURLOPT_CONNECT_TO, peers)
            curl_set_text(handle, CURLOPT_PROXY, "")
        }
        curl_set_writer(
            handle,
            { bytes, _, count, context in
                guard let context else { return 0 }
                let transfer = Unmanaged<Transfer>.fromOpaque(context).takeUnretainedValue()
                guard transfer.body.count + count <= transfer.request.maxBodyBytes else { return 0 }
                transfer.body += UnsafeRawBufferPointer(start: bytes, count: count)
                return count
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    deinit {
        curl_easy_cleanup(handle)
        curl_slist_free_all(headers)
        curl_slist_free_all(peers)
    }

    func prepare(_ request: HTTPRequest, ticket: Int) {
        (self.request, self.ticket) = (request, ticket)
        curl_slist_free_all(headers)
        headers = request.headers.reduce(nil) { curl_slist_append($0, $1) }
        curl_set_pointer(handle, CURLOPT_HTTPHEADER, headers)
        curl_set_text(handle, CURLOPT_URL, request.url)
        curl_set_long(handle, CURLOPT_MAXFILESIZE, request.maxBodyBytes)
    }

    func finish(_ code: CURLcode) -> HTTPResult {
        defer { body = [] }
        guard code == CURLE_OK else { return .failure(Self.error(code)) }
        var response = HTTPResponse(status: curl_status(handle), body: body)
        if response.status >= 300 {
            response.location = curl_get_text(handle, CURLINFO_REDIRECT_URL).map { String(cString: $0) }
            let wait = curl_retry_after(handle)
            if wait > 0 { response.retryAfter = min(.seconds(wait), .days(1)) }
        }
        if request.wantsValidators {
            response.entityTag = header("ETag")
            response.lastModified = header("Last-Modified")
        }
        return .success(response)
    }

    private func header(_ name: String) -> String? {
        var found: UnsafeMutablePointer<curl_header>?
        guard curl_easy_header(handle, name, 0, UInt32(CURLH_HEADER), -1, &found) == CURLHE_OK else { return nil }
        return found.map { String(cString: $0.pointee.value) }
    }

    private static func error(_ code: CURLcode) -> TransportError {
        let text = String(cString: curl_easy_strerror(code))
        switch code {
        case CURLE_OPERATION_TIMEDOUT: return .timedOut
        case CURLE_FILESIZE_EXCEEDED, CURLE_WRITE_ERROR: return .tooLarge
        case CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_CONNECT,
            CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE:
            return .unreachable(text)
        default: return .broken(text)
        }
    }
}
