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
