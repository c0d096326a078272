/// What a document says, apart from the fields that every document shares.
public protocol DocumentContent: Codable, Hashable, Sendable {
    /// The value of the document's `kind`.
    static var kind: String { get }
}

/// One of Threadmill's files, or the value of a record on `threads`, `comics` or `lists`.
///
/// The content's fields read as the document's own:
///
/// ```swift
/// let thread = try JSONDecoder().decode(ThreadDocument.self, from: data)
/// print(thread.revision, thread.title ?? "", thread.comments.count)
/// ```
///
/// Use a decoder with its default strategies. Unknown fields are ignored.
@dynamicMemberLookup
public struct Document<Content: DocumentContent>: Hashable, Sendable {
    /// The version of the format.
    public var schema: Int
    /// Rises whenever the content changes, and never falls.
    public var revision: Int
    /// When the content last changed.
    public var updatedAt: Timestamp
    /// True for the made-up output of `--demo`.
    public var isDemo: Bool
    public var content: Content

    public init(schema: Int = 1, revision: Int, updatedAt: Timestamp, isDemo: Bool = false, content: Content) {
        self.schema = schema
        self.revision = revision
        self.updatedAt = updatedAt
        self.isDemo = isDemo
        self.content = content
    }

    public var kind: String { Content.kind }

    public subscript<Value>(dynamicMember field: KeyPath<Content, Value>) -> Value { content[keyPath: field] }
}

public typealias ThreadDocument = Document<StoryThread>
public typealias ListDocument = Document<StoryList>
public typealias ComicDocument = Document<Comic>
public typealias ComicIndexDocument = Document<ComicIndex>
public typealias SearchDocument = Document<Search>
public typealias FeedDocument = Document<Feed>

extension Document: Codable {
    private enum CodingKeys: String, CodingKey {
        case schema, kind, revision, demo
        case updatedAt = "updated_at"
    }

    public init(from decoder: any Decoder) throws {
        let fields = try decoder.container(keyedBy: CodingKeys.self)
        let kind = try fields.decode(String.self, forKey: .kind)
        guard kind == Content.kind else {
            throw DecodingError.dataCorruptedError(
                forKey: .kind, in: fields, debugDescription: "This is a \(kind) document, not a \(Content.kind).")
        }
        self.init(
            schema: try fields.decode(Int.self, forKey: .schema),
            revision: try fields.decode(Int.self, forKey: .revision),
            updatedAt: try fields.decode(Timestamp.self, forKey: .updatedAt),
            isDemo: try fields.decodeIfPresent(Bool.self, forKey: .demo) ?? false,
            content: try Content(from: decoder))
    }

    public func encode(to encoder: any Encoder) throws {
        var fields = encoder.container(keyedBy: CodingKeys.self)
        try fields.encode(schema, forKey: .schema)
        try fields.encode(kind, forKey: .kind)
        try fields.encode(revision, forKey: .revision)
        try fields.encode(updatedAt, forKey: .updatedAt)
        if isDemo { try fields.encode(true, forKey: .demo) }
        try content.encode(to: encoder)
    }
}

/// The fields that every document shares. Decode this first where the kind is not known, as on `lists`.
public struct DocumentHeader: Codable, Hashable, Sendable {
    public var schema: Int
    public var kind: String
    public var revision: Int
}
