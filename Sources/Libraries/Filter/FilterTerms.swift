import Markup
import Primitives
import ThreadmillDocuments

/// Gives one term its meaning, or says why it has none.
enum FilterTerms {
    struct Mistake: Error {
        let cause: String
    }

    static let fields =
        ["title", "thread_title", "by", "to", "domain", "type", "thread"] + Period.Relation.allCases.map(\.rawValue)
        + Filter.Quantity.typed.map(\.rawValue)
    private static let types = ["story", "comment", "job", "poll"]
    /// What other search boxes call these fields.
    private static let synonyms = [
        "author": "by", "user": "by", "from": "by", "site": "domain", "url": "domain", "host": "domain",
        "points": "score",
        "votes": "score", "since": "after", "until": "before", "date": "on", "is": "type", "story": "thread",
        "id": "thread", "intitle": "title", "num_comments": "comments", "comment_count": "comments", "replyto": "to",
    ]

    /// Whether this is a field's name, another word for one, or a misspelling of one.
    static func resemblesField(_ name: String) -> Bool {
        synonyms[name] != nil || (name.count > 3 && name.nearest(among: fields) != nil)
    }

    static func filter(for term: FilterScanner.Term) throws(Mistake) -> Filter {
        guard let field = term.field else { return try plain(term) }
        guard fields.contains(field) else {
            let hint = (synonyms[field] ?? field.nearest(among: fields)).map { "Did you mean \($0)?" }
            let advice = hint ?? "The fields are \(fields.joined(separator: ", "))."
            throw Mistake(cause: "there is no field \(field). \(advice) To look for the text, put it in quotes")
        }
        guard !term.value.isEmpty else { throw Mistake(cause: "\(field) needs a value") }
        guard term.isQuoted || !term.value.hasPrefix("(") else {
            throw Mistake(cause: "a field takes one value. Write (\(field):a OR \(field):b)")
        }
        if let quantity = Filter.Quantity(rawValue: field) { return try number(quantity, term) }
        guard term.relation == ":" || term.relation == "=" else {
            throw Mistake(cause: "\(field) is not a number, so write \(field):VALUE")
        }
        if let relation = Period.Relation(rawValue: field) { return try date(relation, term.value) }
        switch field {
        case "title": return try words(term, in: [.title])
        case "thread_title": return try words(term, in: [.threadTitle])
        default:
            var choices: [Filter] = []
            for value in term.value.lowercased().split(separator: ",", omittingEmptySubsequences: false) {
                choices.append(try choice(field, value.trimmed))
            }
            return choices.count == 1 ? choices[0] : .any(choices)
        }
    }

    private static func choice(_ field: String, _ value: String) throws(Mistake) -> Filter {
        guard !value.isEmpty else { throw commaMistake }
        switch field {
        case "by", "to":
            let name = value.removingPrefix("@") ?? value
            guard !name.isEmpty, name.allSatisfy({ $0.isLetter || $0.isNumber || $0 == "-" || $0 == "_" }) else {
                throw Mistake(cause: "a user's name has only letters, digits, - and _")
            }
            return field == "by" ? .by(name) : .to(name)
        case "type":
            guard types.contains(value) else {
                let hint = value.nearest(among: types).map { ". Did you mean \($0)?" } ?? ""
                throw Mistake(cause: "type is one of \(types.joined(separator: ", "))\(hint)")
            }
            return .type(value)
        case "thread":
            guard let id = Int(value) ?? linkedItem(value), id > 0 else {
                throw Mistake(cause: "thread needs a story's ID or its Hacker News URL")
            }
            return .threads([id])
        default:
            var address = withoutScheme(value).drop { $0 == "*" || $0 == "." }
            if address.last == "." { address.removeLast() }
            guard address.allSatisfy(\.isASCII) else {
                throw Mistake(cause: "write the domain as URLs have it, in its form that starts with xn--")
            }
            guard address.drop(while: { $0 != "/" }).count <= 1 else {
                throw Mistake(cause: "domain takes no path. To match one, give the whole URL by itself")
            }
            guard let domain = WebLink.domain(of: "//" + address),
                domain.allSatisfy({ $0.isLetter || $0.isNumber || "-._".contains($0) })
            else { throw Mistake(cause: "domain needs a name such as example.org") }
            // A bare word can only be a top-level domain, and those are short.
            guard domain.contains(".") || value.hasPrefix(".") || value.hasPrefix("*.") || domain.count <= 3 else {
                throw Mistake(
                    cause: "domain needs a whole name, such as \(domain).com, or an ending, such as .\(domain)")
            }
            return .domain(domain)
        }
    }

    private static func date(_ relation: Period.Relation, _ text: String) throws(Mistake) -> Filter {
        guard let period = Period(typed: text) else {
            throw Mistake(cause: "\(relation) needs \(relation == .on ? Period.calendarForms : Period.forms)")
        }
        guard relation != .on || period.dayCount > 0 else {
            throw Mistake(cause: "on needs \(Period.calendarForms). Did you mean after:\(text)?")
        }
        guard !period.isRelative else { return .posted(relation, period) }
        return .number(.time, period.times(relation, at: WallTime(microseconds: 0)))
    }

    private static func number(_ quantity: Filter.Quantity, _ term: FilterScanner.Term) throws(Mistake) -> Filter {
        guard term.value.wholeMatch(of: /-?([0-9]{1,12}|[0-9]{1,3}(,[0-9]{3}){1,3})/) != nil,
            let number = Int(term.value.filter { $0 != "," })
        else {
            throw Mistake(
                cause: "\(quantity) needs a whole number, as in \(quantity)\(quantity == .rank ? "<=30" : ">=5")")
        }
        let range: ClosedRange<Int> =
            switch term.relation {
            case "<": Int.min...number - 1
            case "<=": Int.min...number
            case ">": number + 1...Int.max
            case ">=": number...Int.max
            default: number...number
            }
        let least = quantity == .rank ? 1 : quantity == .score ? Int.min : 0
        guard range.upperBound >= least else { throw Mistake(cause: "\(quantity) is never below \(least)") }
        return .number(quantity, range)
    }

    private static func plain(_ term: FilterScanner.Term) throws(Mistake) -> Filter {
        var term = term
        let address = withoutScheme(term.value.lowercased())
        if let id = linkedItem(address), !term.isQuoted { return .any([.threads([id]), .number(.id, id...id)]) }
        if !term.isQuoted, let name = address.removingPrefix("news.ycombinator.com/user?id=") {
            return try choice("by", name)
        }
        if !term.isQuoted, let name = term.value.removingPrefix("@"), !name.isEmpty {
            throw Mistake(
                cause: "write by:\(name) for that user's items, or put \(term.value) in quotes to look for the word")
        }
        let isURL = address.utf8.count < term.value.lowercased().utf8.count || address.hasPrefix("www.")
        if isURL {
            term.value = address.removingPrefix("www.") ?? address
            term.isQuoted = true
        }
        return try words(term, in: Filter.Field.own)
    }

    private static func words(_ term: FilterScanner.Term, in fields: [Filter.Field]) throws(Mistake) -> Filter {
        let isPrefix = term.value.hasSuffix("*")
        let text = isPrefix ? String(term.value.dropLast()) : term.value
        if !term.isQuoted {
            guard !text.contains("*") else { throw Mistake(cause: "* may only end a word, as in swift*") }
            guard text.firstMatch(of: /[,;](?![0-9]{3})/) == nil else { throw commaMistake }
            guard !text.contains("${") else { throw Mistake(cause: "a filter takes no variable") }
            guard !text.contains("|") else { throw Mistake(cause: "write a OR b, with spaces") }
        }
        let folded = Words.folded(text)
        guard !folded.isEmpty else {
            throw Mistake(cause: "\"\(text.abridged(to: 40))\" has no letter or digit to look for")
        }
        return .words(isPrefix ? folded : folded + " ".utf8, in: fields)
    }

    private static let commaMistake = Mistake(
        cause: "a comma could mean both or either. Write a b for both, a OR b for either, or put the phrase in quotes")

    private static func withoutScheme(_ url: String) -> String {
        url.removingPrefix("https://") ?? url.removingPrefix("http://") ?? url
    }

    private static func linkedItem(_ url: String) -> Int? {
        // Every word comes here, and a pattern takes long to prepare.
        guard url.contains("?") else { return nil }
        return withoutScheme(url).wholeMatch(of: /news\.ycombinator\.com\/item\?(?:.*&)?id=([0-9]+)(?:[&#].*)?/).flatMap
        {
            Int($0.1)
        }
    }
}
