internal import CXML

/// Reads any HTML with libxml2, which closes what is left open and skips comments. It builds no tree, so no nesting is too deep.
enum HTMLParser {
    enum Event: Equatable, Sendable {
        /// The name is in lower case.
        case open(String, href: String?)
        case close(String)
        case text(String)
    }

    private static let setUp: Void = xmlInitParser()

    /// Entities are left as they are written, in text and in `href`, since libxml2 knows only those of HTML 4.
    static func events(in html: String) -> [Event] {
        setUp
        // The `div` keeps libxml2 from putting loose text in paragraphs of its own.
        let bytes = Array(
            ("<div>" + html).utf8.filter { $0 != 0 }.split(separator: 0x26, omittingEmptySubsequences: false)
                .joined(separator: "&amp;".utf8))
        guard let parser = htmlNewParserCtxt() else { preconditionFailure("Only memory can run out") }
        defer { htmlFreeParserCtxt(parser) }
        var handler = htmlSAXHandler()
        handler.startElement = { context, name, attributes in
            guard let name else { return }
            let pairs = sequence(first: attributes) { $0?.advanced(by: 2) }.prefix { $0?.pointee != nil }
            let href = pairs.first { $0?.pointee.map(String.init(cString:)) == "href" }??[1]
            record(.open(String(cString: name), href: href.map(String.init(cString:))), in: context)
        }
        handler.endElement = { context, name in if let name { record(.close(String(cString: name)), in: context) } }
        handler.characters = { context, text, count in
            record(
                .text(String(decoding: UnsafeBufferPointer(start: text, count: Int(count)), as: UTF8.self)), in: context
            )
        }
        handler.ignorableWhitespace = handler.characters
        parser.pointee.sax.pointee = handler

        var events: [Event] = []
        withUnsafeMutablePointer(to: &events) { events in
            parser.pointee._private = UnsafeMutableRawPointer(events)
            let options = [
                HTML_PARSE_RECOVER, HTML_PARSE_NOERROR, HTML_PARSE_NOWARNING, HTML_PARSE_NONET, HTML_PARSE_IGNORE_ENC,
            ]
            bytes.withUnsafeBytes { bytes in
                _ = htmlCtxtReadMemory(
                    parser, bytes.bindMemory(to: CChar.self).baseAddress, Int32(bytes.count), nil, "UTF-8",
                    Int32(options.reduce(0) { $0 | $1.rawValue }))
            }
        }
        return events
    }
}

private func record(_ event: HTMLParser.Event, in context: UnsafeMutableRawPointer?) {
    guard
        let events = context?.assumingMemoryBound(to: xmlParserCtxt.self).pointee._private.assumingMemoryBound(
            to: [HTMLParser.Event].self)
    else { return }
    // libxml2 gives a text in pieces, and cuts it at each entity.
    guard case .text(let piece) = event, case .text(var text) = events.pointee.last else {
        return events.pointee.append(event)
    }
    events.pointee.removeLast()
    text += piece
    events.pointee.append(.text(text))
}
