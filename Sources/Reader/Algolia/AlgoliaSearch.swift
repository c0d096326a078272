import Filter
import HTTP
import JSON
import Primitives
import Search

/// The parameters of a search in Algolia's form, checked.
struct AlgoliaSearch {
    enum Order {
        case relevance, date
    }

    static let maxQueryBytes = 512
    static let maxHitsPerPage = 1000
    static let frontPage = 1...30
    static let parameters = [
        "query", "tags", "tagFilters", "numericFilters", "filters", "page", "hitsPerPage",
        "restrictSearchableAttributes",
        "optionalWords", "queryType", "advancedSyntax",
    ]
    /// They tune typos, statistics or what a hit shows. None changes which items hold the words.
    static let ignoredParameters = [
        "typoTolerance", "minWordSizefor1Typo", "minWordSizefor2Typos", "allowTyposOnNumericTokens", "analytics",
        "analyticsTags", "clickAnalytics", "getRankingInfo", "attributesToRetrieve", "attributesToHighlight",
        "x-algolia-agent", "x-algolia-api-key", "x-algolia-application-id",
    ]

    let query: String
    let page: Int
    let window: Window
    /// As the reply repeats them.
    let parameters: String
    let filter: Filter
    /// Holds where the title has all the words. Nil if there are none.
    let inTitle: Filter?
    /// The folded words that are looked for.
    let words: [String]
    private let prefixes: [String]

    private struct Term {
        let text: String
        var isPhrase = false
        var isUnwanted = false
        var isPrefix = false

        var folded: [UInt8] { Words.folded(text) + (isPrefix ? [] : [0x20]) }
    }

    init(_ request: Request) throws(Refusal) {
        query = request.query["query"] ?? ""
        guard query.utf8.count <= Self.maxQueryBytes else {
            throw Refusal(400, "query is longer than \(Self.maxQueryBytes) bytes.")
        }
        page = try request.count("page") ?? 0
        let length = min(try request.count("hitsPerPage") ?? 20, Self.maxHitsPerPage)
        window = Window(offset: page * length, limit: length)
        parameters = request.query.sorted(by: <).map { "\($0.asURLComponent)=\($1.asURLComponent)" }.joined(
            separator: "&")

        let terms = try Self.terms(of: query, request)
        let wanted = terms.filter { !$0.isUnwanted }
        words = wanted.flatMap { Words.list($0.folded) }.withoutRepeats()
        prefixes = wanted.filter(\.isPrefix).compactMap { Words.list($0.folded).last }
        inTitle = wanted.isEmpty ? nil : .all(wanted.map { .words($0.folded, in: [.title]) })

        let place = try Self.place(
            for: AlgoliaFilters.list(request.text("restrictSearchableAttributes") ?? "").flatMap { $0 })
        let optional = Set(Words.list(Words.folded(request.text("optionalWords") ?? "")))
        let required = wanted.filter { !optional.isSuperset(of: Words.list($0.folded)) }
        // A hit needs at least one word, even if each is optional. So a query of only emoji has no hits.
        let needsOne = required.isEmpty && (!wanted.isEmpty || (terms.isEmpty && query.contains { !$0.isASCII }))
        let text: [Filter] = needsOne ? [.any(wanted.map(place))] : required.map(place)
        filter = .all(
            [.not(.trait(.blank))] + text + terms.filter(\.isUnwanted).map { .not(place($0)) }
                + (try AlgoliaFilters.filters(in: request)))
    }

    /// Those of ``words`` that this piece of a hit's text matches.
    func words(matching piece: String) -> [String] {
        guard !words.isEmpty else { return [] }
        let isPlain = piece.utf8.allSatisfy { $0.isASCIILetter || $0.isASCIIDigit }
        // Nearly every word of a text is ruled out by its first letter.
        if isPlain, let initial = piece.utf8.first, !words.contains(where: { $0.utf8.first == initial | 0x20 }) {
            return []
        }
        let own = Words.list(Words.folded(piece))
        return words.filter { word in own.contains { prefixes.contains(word) ? $0.hasPrefix(word) : $0 == word } }
    }

    /// Words, `"phrases"` and `-words`. By default the last word is a prefix, as if it were still being typed.
    private static func terms(of query: String, _ request: Request) throws(Refusal) -> [Term] {
        let isAdvanced = !["false", "0"].contains(request.text("advancedSyntax"))
        let parts = isAdvanced ? query.split(omittingEmptySubsequences: false) { "\"“”".contains($0) } : [query[...]]
        var terms: [Term] = []
        for (index, part) in parts.enumerated() {
            if index % 2 == 1, index + 1 < parts.count {
                terms.append(
                    Term(
                        text: String(part), isPhrase: true,
                        isUnwanted: parts[index - 1].split(separator: " ", omittingEmptySubsequences: false).last == "-"
                    ))
            } else {
                terms += part.split(whereSeparator: \.isWhitespace).map {
                    Term(text: String($0), isUnwanted: isAdvanced && $0.hasPrefix("-"))
                }
            }
        }
        terms.removeAll { Words.folded($0.text).isEmpty }
        let plain = terms.indices.filter { !terms[$0].isPhrase && !terms[$0].isUnwanted }
        switch request.text("queryType") ?? "prefixLast" {
        case "prefixNone": break
        case "prefixAll": for index in plain { terms[index].isPrefix = true }
        case "prefixLast":
            if let last = plain.last, last == terms.count - 1, query.last?.isWhitespace == false {
                terms[last].isPrefix = true
            }
        default: throw Refusal(400, "queryType must be prefixLast, prefixAll or prefixNone.")
        }
        return terms
    }

    /// Where a term is looked for.
    private static func place(for attributes: [String]) throws(Refusal) -> (Term) -> Filter {
        let known = ["title", "url", "author", "story_text", "comment_text"]
        if let stranger = attributes.first(where: { !known.contains($0) }) {
            throw Refusal(
                400,
                "restrictSearchableAttributes has \(stranger.abridged(to: 40)). It takes \(known.joined(separator: ", "))."
            )
        }
        return { term in
            let author = Filter.by((term.text.removingPrefix("-") ?? term.text).lowercased())
            guard !attributes.isEmpty else { return .any([.words(term.folded, in: Filter.Field.own), author]) }
            let inText = Filter.words(term.folded, in: [.text])
            return .any(
                attributes.map { attribute in
                    switch attribute {
                    case "title": .words(term.folded, in: [.title])
                    case "url": .words(term.folded, in: [.url])
                    case "story_text": .all([.not(.comment), inText])
                    case "comment_text": .all([.comment, inText])
                    default: author
                    }
                })
        }
    }
}
