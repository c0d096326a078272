import Support
import ThreadmillDocuments

/// Names a document, and says where it lives. The one owner of the folder's layout.
package enum DocumentKey: Hashable, Comparable, Sendable, CustomStringConvertible {
    // In the order in which they are written: a document comes after those that it refers to.
    case thread(Int)
    case comic(Int)
    case search(String)
    case feed(String)
    case list(String)
    case comicIndex

    /// The folders that hold documents, relative to the output folder.
    package static let folders = ["hn/threads", "hn/lists", "hn/searches", "xkcd", "xkcd/comics", "feeds"]

    /// Its path without `.json`, such as `hn/lists/top`.
    package var description: String {
        switch self {
        case .thread(let id): "hn/threads/\(id)"
        case .comic(let id): "xkcd/comics/\(id)"
        case .search(let slug): "hn/searches/\(slug)"
        case .feed(let name): "feeds/\(name)"
        case .list(let name): "hn/lists/\(name)"
        case .comicIndex: "xkcd/index"
        }
    }

    /// The folders of the documents that exist because a flag names their source.
    package static let configurableFolders = ["hn/lists", "hn/searches", "feeds"]

    package var isConfigurable: Bool {
        switch self {
        case .list, .search, .feed: true
        case .thread, .comic, .comicIndex: false
        }
    }

    /// Relative to the output folder.
    package var path: String { description + ".json" }

    package var kind: String {
        switch self {
        case .thread: StoryThread.kind
        case .comic: Comic.kind
        case .search: Search.kind
        case .feed: Feed.kind
        case .list: StoryList.kind
        case .comicIndex: ComicIndex.kind
        }
    }

    /// Nil for any path that is not exactly a document's, and so for any that would lead out of the folder.
    package init?(path: String) {
        guard path.utf8.reversed().starts(with: ".json".utf8.reversed()), let slash = path.utf8.lastIndex(of: 0x2F)
        else { return nil }
        let name = String(decoding: path.utf8[slash...].dropFirst().dropLast(5), as: UTF8.self)
        guard !name.isEmpty, !name.utf8.contains(where: { $0 < 0x20 || $0 == 0x2E }) else { return nil }
        let numbered: [DocumentKey] = Int(name).map { [.thread($0), .comic($0)] } ?? []
        guard
            let key = (numbered + [.search(name), .feed(name), .list(name), .comicIndex]).first(where: {
                $0.path == path
            })
        else { return nil }
        self = key
    }
}

/// Where pictures live, relative to the output folder. No part of such a path comes from upstream.
package enum PicturePath {
    /// Keeps the extension of the URL if that is a picture's, since people expect the name that xkcd gave it.
    package static func comic(_ id: Int, url: String, format: PictureFormat) -> String {
        let known = PictureFormat.allCases.map(\.rawValue) + ["jpeg"]
        return "xkcd/images/\(id).\(known.first { url.lowercased().hasSuffix(".\($0)") } ?? format.rawValue)"
    }

    package static func feed(_ name: String, picture: Digest, format: PictureFormat) -> String {
        "feeds/\(name)/\(picture).\(format.rawValue)"
    }

    /// The document that would name this picture. Nil for any path of another form, and so for any that leads elsewhere.
    package static func owner(of path: String) -> DocumentKey? {
        let parts = path.utf8.split(separator: 0x2F, omittingEmptySubsequences: false).map { String(Substring($0)) }
        guard parts.count == 3, parts.allSatisfy({ $0.utf8.first ?? 0x2E != 0x2E && !$0.utf8.contains(0) }) else {
            return nil
        }
        if parts[0] == "feeds" { return .feed(parts[1]) }
        return parts[0] == "xkcd" && parts[1] == "images"
            ? Int(parts[2].prefix { $0 != "." }).map(DocumentKey.comic) : nil
    }
}
