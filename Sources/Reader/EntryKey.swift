import JSON
import OutputFolder
import Support

/// Names anything that can be found, kept or hidden: the `KIND/ID` of the routes.
struct EntryKey: Hashable, Sendable {
    static let maxIDBytes = 1024

    /// `thread`, `comic`, `hit` or `feed:<name>`.
    let kind: String
    let id: String

    init(kind: String, id: String) { (self.kind, self.id) = (kind, id) }

    /// Nil unless the kind is known and the ID is of its form.
    init?(checking kind: String, id: String) {
        if let feed = kind.removingPrefix("feed:") {
            guard DocumentKey(path: DocumentKey.feed(feed).path) != nil, (1...Self.maxIDBytes).contains(id.utf8.count)
            else { return nil }
        } else {
            guard ["thread", "comic", "hit"].contains(kind), Int(id).map({ $0 > 0 && String($0) == id }) == true else {
                return nil
            }
        }
        self.init(kind: kind, id: id)
    }

    /// As it is in the documents: a feed's is a string, and the others are numbers.
    var jsonID: JSONValue { kind.hasPrefix("feed:") ? .string(id) : .number(id) }
}

extension DocumentKey {
    /// For a document that is a list of entries: the field that holds them, and their kind.
    var listing: (field: String, kind: String)? {
        switch self {
        case .thread, .comic: nil
        case .list: ("stories", "thread")
        case .search: ("hits", "hit")
        case .feed(let name): ("entries", "feed:\(name)")
        case .comicIndex: ("comics", "comic")
        }
    }

    /// The entries whose full text is in this document, rather than only a mention of them.
    func entries(in document: JSONValue) -> [(key: EntryKey, entry: JSONValue)] {
        switch self {
        case .thread(let id), .comic(let id): return [(EntryKey(kind: kind, id: String(id)), document)]
        case .list, .comicIndex: return []
        case .search, .feed:
            guard let (field, kind) = listing else { return [] }
            return (document[field].elements ?? []).compactMap { entry in
                entry["id"].scalarText.flatMap { EntryKey(checking: kind, id: $0) }.map { ($0, entry) }
            }
        }
    }
}
