import HTTP
import Markup
import Primitives

extension CleanText {
    /// Cleans any HTML, as a feed may hold it, by first reducing it to the few tags that Hacker News has.
    /// - Parameters:
    ///   - html: A fragment or a page.
    ///   - base: What relative links are resolved against.
    init(anyHTML html: String, base: WebAddress?) {
        // With no tag it is only escaped text, whose line breaks were typed.
        guard html.utf8.contains(UInt8(ascii: "<")) else {
            self.init(markup: Self.paragraphs(html))
            return
        }
        var reducer = MarkupReducer(base: base)
        for event in HTMLParser.events(in: html) { reducer.take(event) }
        self.init(markup: reducer.markup)
    }

    init(plain text: String) { self.init(markup: Self.paragraphs(text.escapingMarkup)) }

    private static func paragraphs(_ text: String) -> String {
        PlainText.tidied(text).replacingBytes("\n\n", with: "<p>")
    }
}

/// Lays text out as a browser does: white space collapses, and blocks, list items and cells stay apart.
private struct MarkupReducer {
    private static let blocks: Set = [
        "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt",
        "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
        "hr",
        "legend", "li", "main", "menu", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "tr", "ul",
    ]
    private static let unseen: Set = [
        "audio", "head", "iframe", "noscript", "object", "script", "style", "svg", "template", "title", "video",
    ]
    private static let styles = ["i": "i", "em": "i", "code": "code", "kbd": "code", "samp": "code", "tt": "code"]

    let base: WebAddress?
    private(set) var markup = ""
    /// How many of each element are open.
    private var depths: [String: Int] = [:]
    private var unseenDepth = 0
    /// The tag of the link that is open. A link ends with each block, so it is opened again in the next.
    private var anchor = ""
    private var isAnchorWritten = false
    /// What goes before the next word. Nil at the start of a block.
    private var gap: String?
    private var bullet = ""
    private var isFirstCell = true

    init(base: WebAddress?) { self.base = base }

    mutating func take(_ event: HTMLParser.Event) {
        switch event {
        case .open(let name, _) where Self.unseen.contains(name): unseenDepth += 1
        case .close(let name) where Self.unseen.contains(name): unseenDepth -= 1
        case _ where unseenDepth > 0: break
        case .open(let name, let href): open(name, href: href)
        case .close(let name): close(name)
        case .text(let text): write(text.replacingBytes("<", with: "&lt;"))
        }
    }

    private func isWithin(_ name: String) -> Bool { depths[name, default: 0] > 0 }

    private mutating func open(_ name: String, href: String?) {
        if Self.blocks.contains(name) { endBlock() }
        switch name {
        case "br":
            if isWithin("pre") { markup += "\n" } else if gap != nil { gap = gap == "<br>" ? "<br><br>" : "<br>" }
        case "li": bullet = "• "
        case "tr": isFirstCell = true
        case "td", "th":
            if !isFirstCell { gap = (gap?.hasSuffix("| ") == true ? gap ?? "" : " ") + "| " }
            isFirstCell = false
        case "sup": if gap == "", markup.utf8.last?.isASCIIDigit == true { gap = "^" }
        case "img", "del", "s", "ins": if gap == "" { gap = " " }
        case "pre" where !isWithin("pre"): markup += "<pre>"
        case "a":
            let target = href.flatMap { WebAddress(reference: PlainText.title($0), relativeTo: base) }
            anchor = target.map { "<a href=\"\($0.publicText.escapingMarkup)\">" } ?? ""
            isAnchorWritten = false
        default: break
        }
        depths[Self.styles[name] ?? name, default: 0] += 1
    }

    private mutating func close(_ name: String) {
        depths[Self.styles[name] ?? name, default: 0] -= 1
        if let style = Self.styles[name], !isWithin(style) { markup += "</\(style)>" }
        if name == "a" {
            // A link round a picture has no words, and is still a link.
            markup += (isAnchorWritten ? "" : anchor) + "</a>"
            anchor = ""
        }
        if name == "li" { bullet = "" }
        if name == "del" || name == "s", gap == "" { gap = " " }
        if name == "pre", !isWithin("pre") { markup += "</pre>" }
        if Self.blocks.contains(name) { endBlock() }
    }

    private mutating func endBlock() {
        guard !isWithin("pre") else { return }
        markup += "<p>"
        gap = nil
        isAnchorWritten = false
    }

    private mutating func write(_ text: String) {
        guard !isWithin("pre") else { return append(text) }
        let words = text.utf8.split(omittingEmptySubsequences: false) { $0 <= 0x20 }
        for (index, word) in words.enumerated() {
            if index > 0, gap == "" { gap = " " }
            guard !word.isEmpty else { continue }
            // 10^3 is a power, and 1st is not.
            if gap == "^", word.first?.isASCIILetter == true { gap = "" }
            markup += gap ?? (isWithin("blockquote") ? "&gt; " : "") + bullet
            (gap, bullet) = ("", "")
            append(String(decoding: word, as: UTF8.self))
        }
    }

    /// Styles begin at a word, so that none takes in the gap before it.
    private mutating func append(_ text: String) {
        markup +=
            (isAnchorWritten ? "" : anchor) + (isWithin("i") ? "<i>" : "") + (isWithin("code") ? "<code>" : "") + text
        isAnchorWritten = true
    }
}

extension WebAddress {
    /// Nil also for an empty reference or a bare fragment, which would resolve to the base itself.
    init?(reference: String, relativeTo base: WebAddress?) {
        let reference = reference.trimmed
        guard !reference.isEmpty, !reference.hasPrefix("#") else { return nil }
        // libcurl would take `mailto:ada` for a path.
        let scheme = reference.utf8.prefix { !"/?#:".utf8.contains($0) }
        guard
            reference.utf8.dropFirst(scheme.count).first != UInt8(ascii: ":")
                || reference.utf8.dropFirst(scheme.count).starts(with: "://".utf8)
        else { return nil }
        self.init(reference, relativeTo: base)
    }
}

extension String {
    fileprivate var escapingMarkup: String {
        replacingBytes("&", with: "&amp;").replacingBytes("<", with: "&lt;").replacingBytes("\"", with: "&quot;")
    }

    /// Unlike `replacing`, this also finds what a combining mark follows.
    fileprivate func replacingBytes(_ old: String, with new: String) -> String {
        String(utf8: bytes.replacing(old.utf8, with: new.utf8))
    }
}
