import Support

/// Bytes that are known to start as a picture does.
package struct Picture: Equatable, Sendable, WireValue {
    package let bytes: [UInt8]
    package let format: PictureFormat

    package init?(_ bytes: [UInt8]) {
        guard let format = PictureFormat(of: bytes) else { return nil }
        self.bytes = bytes
        self.format = format
    }

    package init(from wire: inout WireReader) throws(WireError) {
        guard let picture = Picture(Array(try wire.blob())) else { throw .malformed("a picture is in no known format") }
        self = picture
    }

    package func write(to wire: inout WireWriter) { wire.write(blob: bytes) }
}

/// An xkcd record, not yet cleaned.
package struct RawComic: Equatable, Sendable, WireValue {
    package let id: ComicID
    package var title: String?
    package var alt: String?
    package var transcript: String?
    package var year: Int?
    package var month: Int?
    package var day: Int?
    /// Nil where upstream names no file.
    package var imageURL: String?
    package var hasExtraParts = false

    package init(id: ComicID) { self.id = id }

    package init(from wire: inout WireReader) throws(WireError) {
        id = try wire.read()
        (title, alt, transcript) = try (wire.read(), wire.read(), wire.read())
        (year, month, day) = try (wire.read(), wire.read(), wire.read())
        (imageURL, hasExtraParts) = try (wire.read(), wire.read())
    }

    package func write(to wire: inout WireWriter) {
        wire.write(id, title, alt, transcript, year, month, day, imageURL, hasExtraParts)
    }
}

/// An Algolia hit, not yet cleaned.
package struct RawHit: Equatable, Sendable, WireValue {
    package let id: ItemID
    package var thread: ItemID?
    package var title: String?
    package var url: String?
    package var by: String?
    package var unixTime: Int?
    package var text: String?

    package init(id: ItemID) { self.id = id }

    package init(from wire: inout WireReader) throws(WireError) {
        (id, thread, title, url) = try (wire.read(), wire.read(), wire.read(), wire.read())
        (by, unixTime, text) = try (wire.read(), wire.read(), wire.read())
    }

    package func write(to wire: inout WireWriter) { wire.write(id, thread, title, url, by, unixTime, text) }
}

/// A feed's entry, mapped but not yet cleaned.
package struct RawEntry: Equatable, Sendable, WireValue {
    package let id: String
    package var title: String?
    package var text: String?
    package var imageURL: String?
    /// A JSON object.
    package var fields = "{}"

    package init(id: String) { self.id = id }

    /// What its picture is filed under.
    package var pictureName: Digest? { imageURL.map { Digest(of: $0) } }

    package init(from wire: inout WireReader) throws(WireError) {
        (id, title, text, imageURL, fields) = try (wire.read(), wire.read(), wire.read(), wire.read(), wire.read())
    }

    package func write(to wire: inout WireWriter) { wire.write(id, title, text, imageURL, fields) }
}

/// What lets the next poll of a feed be conditional.
package struct Validators: Hashable, Sendable, WireValue {
    package let entityTag: String?
    package let lastModified: String?
    /// Of the feed's definition. After an edit to that, the same reply must be mapped again.
    package let definition: Digest

    package init(entityTag: String?, lastModified: String?, definition: Digest) {
        self.entityTag = entityTag
        self.lastModified = lastModified
        self.definition = definition
    }

    package init(from wire: inout WireReader) throws(WireError) {
        try self.init(entityTag: wire.read(), lastModified: wire.read(), definition: wire.read())
    }

    package func write(to wire: inout WireWriter) { wire.write(entityTag, lastModified, definition) }
}

/// A feed's reply, mapped.
package struct FeedPage: Equatable, Sendable, WireValue {
    package var entries: [RawEntry]
    package var isHTML: Bool
    package var validators: Validators?
    /// Pictures that could not be read this time, and may be the next.
    package var unreadPictures = 0
    /// Pictures that were held already, or were sent ahead of this page. Any that the store lacks was lost on the way.
    package var expectedPictures: [Digest] = []

    package init(entries: [RawEntry], isHTML: Bool, validators: Validators?) {
        self.entries = entries
        self.isHTML = isHTML
        self.validators = validators
    }

    package init(from wire: inout WireReader) throws(WireError) {
        try self.init(entries: wire.read(), isHTML: wire.read(), validators: wire.read())
        unreadPictures = try wire.read()
        expectedPictures = try wire.read(tag: .expectedPictures) ?? []
    }

    package func write(to wire: inout WireWriter) {
        wire.write(entries, isHTML, validators, unreadPictures)
        wire.write(expectedPictures.isEmpty ? nil : expectedPictures, tag: .expectedPictures)
    }
}
