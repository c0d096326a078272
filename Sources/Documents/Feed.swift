/// A JSON feed's entries, in upstream's order.
public struct Feed: DocumentContent {
    public static let kind = "feed"

    public struct Entry: Codable, Hashable, Sendable, Identifiable {
        public var id: String
        public var title: String?
        public var url: String?
        public var time: Timestamp?
        public var text: String
        /// As safe as a comment's. Nil in a document of release 0.1.
        public var html: String?
        /// Nil in a document of release 0.1.
        public var links: [String]?
        public var imageURL: String?
        /// The downloaded picture, relative to the output folder.
        public var image: String?
        public var fields: [String: FieldValue]

        private enum CodingKeys: String, CodingKey {
            case id, title, url, time, text, html, links, image, fields
            case imageURL = "image_url"
        }

        package init(
            id: String, title: String?, text: String, imageURL: String?, image: String?, fields: [String: FieldValue]
        ) {
            (self.id, self.title, self.text) = (id, title, text)
            (self.imageURL, self.image, self.fields) = (imageURL, image, fields)
        }
    }

    public var name: String
    public var entries: [Entry]
    /// False once the feed is no longer configured. Otherwise nil.
    public var followed: Bool?

    package init(name: String, entries: [Entry]) { (self.name, self.entries) = (name, entries) }
}

/// Whatever JSON a feed had at one of its mapped fields.
public enum FieldValue: Hashable, Sendable {
    case null
    case bool(Bool)
    /// The number's digits. Files hold them exactly; `Codable` passes them through `Int` or `Double`.
    case number(String)
    case string(String)
    case array([FieldValue])
    case object([String: FieldValue])
}

extension FieldValue: Codable {
    public init(from decoder: any Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            self = .null
        } else if let flag = try? value.decode(Bool.self) {
            self = .bool(flag)
        } else if let text = try? value.decode(String.self) {
            self = .string(text)
        } else if let number = try? value.decode(Int.self) {
            self = .number(String(number))
        } else if let number = try? value.decode(Double.self) {
            self = .number(String(number))
        } else if let elements = try? value.decode([FieldValue].self) {
            self = .array(elements)
        } else {
            self = .object(try value.decode([String: FieldValue].self))
        }
    }

    public func encode(to encoder: any Encoder) throws {
        var value = encoder.singleValueContainer()
        switch self {
        case .null: try value.encodeNil()
        case .bool(let flag): try value.encode(flag)
        case .number(let digits):
            if let number = Int(digits) { try value.encode(number) } else { try value.encode(Double(digits)) }
        case .string(let text): try value.encode(text)
        case .array(let elements): try value.encode(elements)
        case .object(let members): try value.encode(members)
        }
    }
}
