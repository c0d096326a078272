import Basics
import HTTPClient
import HTTPTypes
import JSON
import MachineCore
import Messages

/// A path to a value within JSON, such as `price.value` or `images.0.url`.
struct DottedPath: Equatable, Sendable {
    let text: String

    func value(in json: JSONValue) -> JSONValue {
        // A key may itself hold a dot.
        guard json[text] == .null else { return json[text] }
        return text.split(separator: ".").reduce(json) { value, step in
            guard let elements = value.elements else { return value[String(step)] }
            return Int(step).flatMap { elements.indices.contains($0) ? elements[$0] : nil } ?? .null
        }
    }
}

/// Where a feed is, and how its reply maps to entries.
package struct FeedDefinition: Sendable {
    package static let maxEntries = 20_000

    package let name: Slug
    let url: WebAddress
    package var interval = Duration.seconds(300)
    /// The values that were filled in from the environment, both plain and percent-encoded.
    var variables: [String] = []
    var items: DottedPath?
    var entryID = DottedPath(text: "id")
    var title: DottedPath?
    var text: DottedPath?
    var image: DottedPath?
    var fields: [(name: String, path: DottedPath)] = []
    var isHTML = false
    var imageBase: WebAddress?
    var imageOrigins: [Origin] = []
    var headers: [String] = []
    /// The digest of the definition as it was written, before any variable was filled in.
    package let digest: Digest

    /// The values that must not appear in the log.
    package var secrets: [String] { variables + url.credentials }

    /// Maps a reply to entries. `skipped` counts those with no ID or a repeated one. `hint` names the paths at which no
    /// entry has a value.
    func read(_ response: HTTPResponse) throws(ReadFailure) -> (page: FeedPage, skipped: Int, hint: String?) {
        // A server may echo a secret that it was sent, which must not reach a document.
        let json = try response.json().hiding(variables.filter { $0.utf8.count >= 8 })
        let list = items?.value(in: json) ?? json
        guard let elements = list.elements else { throw noList(found: list, in: json) }
        guard elements.count <= Self.maxEntries else {
            throw ReadFailure(.permanent, "it has \(elements.count) entries, and the limit is \(Self.maxEntries)")
        }
        var seen = Set<[UInt8]>()
        let entries = elements.compactMap(entry).filter { seen.insert($0.id.bytes).inserted }
        guard elements.isEmpty || !entries.isEmpty else {
            throw ReadFailure(
                .permanent, "no entry has an ID at \"\(entryID.text)\"; the first is \(Self.outline(elements[0]))")
        }
        let validators = Validators(
            entityTag: response.entityTag, lastModified: response.lastModified, definition: digest)
        let page = FeedPage(entries: entries, isHTML: isHTML, validators: validators)
        return (page, skipped: elements.count - entries.count, hint: hint(on: elements))
    }

    private func hint(on elements: [JSONValue]) -> String? {
        let paths = [title, text, image].compactMap { $0 } + fields.map(\.path)
        let barren = paths.filter { path in elements.allSatisfy { path.value(in: $0) == .null } }
        guard let first = elements.first, !barren.isEmpty else { return nil }
        let names = barren.map { "\"\($0.text)\"" }.joined(separator: ", ")
        return "no entry has a value at \(names); the first is \(Self.outline(first))"
    }

    private func entry(_ json: JSONValue) -> RawEntry? {
        guard let id = entryID.value(in: json).scalarText, !id.isEmpty else { return nil }
        var entry = RawEntry(id: id)
        entry.title = title?.value(in: json).scalarText
        entry.text = text?.value(in: json).scalarText
        // An empty reference, or a bare fragment, would resolve to the base itself, query and all.
        if let reference = image?.value(in: json).string?.trimmed, !reference.isEmpty, !reference.hasPrefix("#") {
            entry.imageURL = WebAddress(reference, relativeTo: imageBase ?? url)?.publicText
        }
        entry.fields = JSONValue.object(fields.map { JSONValue.Member($0.name, $0.path.value(in: json)) }).jsonText
        return entry
    }

    private func noList(found: JSONValue, in json: JSONValue) -> ReadFailure {
        guard let items else {
            return ReadFailure(.absent, "the reply is \(Self.outline(json)), not a list; name the list with \"items\"")
        }
        return ReadFailure(
            .absent, "found \(Self.outline(found)) at \"\(items.text)\", not a list; the reply is \(Self.outline(json))"
        )
    }

    private static func outline(_ json: JSONValue) -> String {
        guard let members = json.members, !members.isEmpty else { return json.sort }
        return "an object with the keys " + members.map(\.key).joined(separator: ", ").abridged(to: 120)
    }
}

extension String {
    var isFitForHeader: Bool { utf8.count <= 8192 && utf8.allSatisfy { $0 >= 0x20 && $0 != 0x7F } }
}

extension JSONValue {
    fileprivate func hiding(_ secrets: [String]) -> JSONValue {
        guard !secrets.isEmpty else { return self }
        switch self {
        case .null, .bool, .number: return self
        case .string(let text): return .string(text.hiding(secrets))
        case .array(let elements): return .array(elements.map { $0.hiding(secrets) })
        case .object(let members):
            return .object(members.map { Member($0.key.hiding(secrets), $0.value.hiding(secrets)) })
        }
    }
}
