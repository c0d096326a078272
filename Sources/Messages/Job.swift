import Support

/// From the producer to the fetchers. Doing a job twice does no harm, so the cure for any doubt is to issue it again.
///
/// Jobs hold IDs and names, never URLs: writing to the topic cannot make a fetcher request another origin.
package struct Job: Equatable, Sendable {
    package enum Order: Equatable, Sendable {
        /// Read the whole thread. One that only another service asked for yields to the others.
        case thread(ItemID, isFollowed: Bool, isRequested: Bool)
        case notice(Notice)
        case comic(ComicID)
        case search(query: String)
        case feed(Slug, validators: Validators?, heldPictures: [Digest])
    }

    package let order: Order
    package let issuedAt: Moment

    package init(_ order: Order, issuedAt: Moment) {
        self.order = order
        self.issuedAt = issuedAt
    }

    /// Nil for a notice, which concerns a whole partition.
    package var subject: Subject? {
        switch order {
        case .thread(let root, _, _): .thread(root)
        case .notice: nil
        case .comic(let id): .comic(id)
        case .search(let query): .search(Slug(query: query))
        case .feed(let name, _, _): .feed(name)
        }
    }
}

/// What has happened on Hacker News, told to one partition. Only a fetcher knows which thread an item is in.
package struct Notice: Equatable, Sendable {
    /// Every thread that is followed in this partition.
    package var roots: [ItemID]
    /// Items that may have changed.
    package var touched: [ItemID]
    /// The parent that each new or changed item names. That parent may not list it yet.
    package var parents: [ItemID: ItemID]

    package init(roots: [ItemID] = [], touched: [ItemID] = [], parents: [ItemID: ItemID] = [:]) {
        self.roots = roots
        self.touched = touched
        self.parents = parents
    }
}

extension Job: WireMessage {
    package static let family = Wire.Family.job

    package init(from wire: inout WireReader) throws(WireError) {
        issuedAt = try wire.read()
        switch try wire.read() as Int {
        case 1: order = try .thread(wire.read(), isFollowed: wire.read(), isRequested: wire.read())
        case 2: order = try .notice(Notice(roots: wire.read(), touched: wire.read(), parents: wire.read()))
        case 3: order = try .comic(wire.read())
        case 4: order = try .search(query: wire.read())
        case 5: order = try .feed(wire.read(), validators: wire.read(), heldPictures: wire.read())
        case let tag: throw wire.unknown(tag)
        }
    }

    package func write(to wire: inout WireWriter) {
        wire.write(issuedAt)
        switch order {
        case .thread(let root, let isFollowed, let isRequested): wire.write(1, root, isFollowed, isRequested)
        case .notice(let notice): wire.write(2, notice.roots, notice.touched, notice.parents)
        case .comic(let id): wire.write(3, id)
        case .search(let query): wire.write(4, query)
        case .feed(let name, let validators, let pictures): wire.write(5, name, validators, pictures)
        }
    }
}
