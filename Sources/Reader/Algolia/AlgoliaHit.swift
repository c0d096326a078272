import DocumentFormat
import Filter
import JSON
import Model
import Primitives
import Search
import Store
import ThreadmillDocuments

/// An item as one of Algolia's hits.
struct AlgoliaHit {
    private let item: ItemRecord
    private let search: AlgoliaSearch
    private let children: [ItemID]
    /// Of its thread's document.
    private let updatedAt: Timestamp?
    private let isOnFrontPage: Bool

    init(_ found: ArchiveView.Found, of search: AlgoliaSearch, in view: ArchiveView) throws {
        item = found.record
        self.search = search
        children = try view.store.shownReplies(to: found.row)
        updatedAt = try view.store.version(of: .thread(item.threadID))?.updatedAt
        isOnFrontPage = try view.ranks()[item.id].map(AlgoliaSearch.frontPage.contains) ?? false
    }

    var json: JSONValue {
        let html = item.html.isEmpty ? nil : item.html
        let texts: [(name: String, value: String?, isHTML: Bool)] =
            item.parent == nil
            ? [
                ("author", item.by, false), ("title", item.title, false), ("url", item.url, false),
                ("story_text", html, true),
            ]
            : [
                ("author", item.by, false), ("comment_text", html, true), ("story_title", item.threadTitle, false),
                ("story_url", item.threadURL, false),
            ]
        let series = [Trait.showHN, .askHN, .launchHN].first { $0.holds(for: item) }
        let tags = [
            item.type, item.by.map { "author_\($0)" }, "story_\(item.threadID)", series?.rawValue,
            isOnFrontPage ? "front_page" : nil,
        ]
        let highlights = texts.compactMap { name, value, isHTML in
            value.map { JSONValue.Member(name, highlight($0, isHTML: isHTML)) }
        }
        let common = JSONValue.fields([
            "objectID": .string(String(item.id)), "_tags": .array(tags.compactMap { $0.map(JSONValue.string) }),
            "_highlightResult": .object(highlights), "created_at": JSONValue(item.time?.description),
            "created_at_i": JSONValue(item.time?.unixSeconds), "updated_at": JSONValue(updatedAt?.description),
            "story_id": JSONValue(item.threadID), "parent_id": JSONValue(item.parent), "points": JSONValue(item.score),
            "num_comments": JSONValue(item.commentCount), "children": .array(children.map { JSONValue($0.rawValue) }),
        ])
        return texts.reduce(common) { $0.setting($1.name, to: JSONValue($1.value)) }
    }

    /// The value is HTML: clients put it in a page as it is. So plain text is escaped, and tags and entities are left whole.
    private func highlight(_ text: String, isHTML: Bool) -> JSONValue {
        var value = ""
        var matched = Set<String>()
        var rest = text.unicodeScalars[...]
        while let first = rest.first {
            let piece: Substring.UnicodeScalarView
            if let word = Self.word(atStartOf: rest) {
                piece = word
                let words = search.words(matching: String(piece))
                matched.formUnion(words)
                let shown = isHTML || !piece.contains("'") ? String(piece) : String(piece).replacing("'", with: "&#39;")
                value += words.isEmpty ? shown : "<em>\(shown)</em>"
            } else if isHTML, first == "<" || first == "&", let end = rest.firstIndex(of: first == "<" ? ">" : ";") {
                piece = rest[...end]
                value += String(piece)
            } else {
                piece = rest.prefix(1)
                value += Self.entities[first] ?? String(first)
            }
            rest = rest[piece.endIndex...]
        }
        let level = matched.isEmpty ? "none" : matched.count == search.words.count ? "full" : "partial"
        return .fields([
            "value": .string(value), "matchLevel": .string(level),
            "matchedWords": .array(search.words.filter(matched.contains).map(JSONValue.string)),
        ])
    }

    private static let entities: [Unicode.Scalar: String] = [
        "&": "&amp;", "<": "&lt;", ">": "&gt;", "\"": "&quot;", "'": "&#39;",
    ]

    /// With the signs that may belong to it, as in `C++`, `.NET` and `haven’t`.
    private static func word(atStartOf text: Substring.UnicodeScalarView) -> Substring.UnicodeScalarView? {
        let dot = text.first == "." && String(text.prefix(4)).lowercased() == ".net" ? 1 : 0
        let letters = text.dropFirst(dot).prefix(while: isInWord)
        guard !letters.isEmpty else { return nil }
        let after = text[letters.endIndex...]
        guard after.first != " " else { return text[..<letters.endIndex] }
        let suffix = ["++", "#", "'t", "’t"].first { after.starts(with: $0.unicodeScalars) } ?? ""
        return text[..<after.prefix(suffix.unicodeScalars.count).endIndex]
    }

    private static func isInWord(_ scalar: Unicode.Scalar) -> Bool {
        guard !scalar.isASCII else { return UInt8(ascii: scalar).isASCIILetter || UInt8(ascii: scalar).isASCIIDigit }
        return scalar.properties.isAlphabetic || scalar.properties.isDiacritic || scalar.properties.numericType != nil
    }
}
