/// An xkcd comic. The comics are for non-commercial use; see ``license``.
public struct Comic: DocumentContent, Identifiable {
    public static let kind = "comic"

    public var id: Int
    public var title: String?
    public var alt: String?
    public var transcript: String?
    /// Such as `2007-12-05`.
    public var date: String?
    public var permalink: String
    public var explanationURL: String
    /// Where the comic leads when it is clicked, which is often its large version.
    public var link: String?
    public var imageURL: String?
    /// The downloaded picture, relative to the output folder.
    public var image: String?
    /// True where a still picture is not the whole comic.
    public var interactive: Bool
    public var license: String

    private enum CodingKeys: String, CodingKey {
        case id, title, alt, transcript, date, permalink, link, image, interactive, license
        case explanationURL = "explanation_url"
        case imageURL = "image_url"
    }

    package init(
        id: Int, title: String?, alt: String?, transcript: String?, date: String?, imageURL: String?, image: String?,
        interactive: Bool, license: String
    ) {
        (self.id, self.title, self.alt, self.transcript, self.date) = (id, title, alt, transcript, date)
        (self.imageURL, self.image, self.interactive, self.license) = (imageURL, image, interactive, license)
        permalink = "https://xkcd.com/\(id)/"
        explanationURL = "https://www.explainxkcd.com/wiki/index.php/\(id)"
    }
}

/// Every comic that is held, oldest first.
public struct ComicIndex: DocumentContent {
    public static let kind = "comic-index"

    public struct Entry: Codable, Hashable, Sendable, Identifiable {
        public var id: Int
        public var title: String?
        public var date: String?

        package init(id: Int, title: String?, date: String?) { (self.id, self.title, self.date) = (id, title, date) }
    }

    public var comics: [Entry]

    package init(comics: [Entry]) { self.comics = comics }
}
