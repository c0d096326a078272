import Messages
import Support

/// The reasons to think that a stored thread may not be as the site has it.
struct RereadState: Equatable, Sendable {
    /// An item that its parent has stopped listing. It stays in the thread until that is confirmed.
    struct Suspect: Equatable, Sendable {
        let parent: ItemID
        /// The stamp of the first read that lacked it.
        let since: Stamp
    }

    private(set) var wholeReadAsOf = Stamp.distantPast
    var suspects: [ItemID: Suspect] = [:]
    /// The held items that the latest whole read failed on, and why. That read did not get to their replies either.
    private(set) var unrefreshed: [ItemID: String] = [:]
    var failedLastReads = 0
    /// A read was passed over that may have been right. A whole read that begins after this stamp settles it.
    private(set) var distrustedUntil: Stamp?

    mutating func beginWholeRead(_ read: ThreadRead, asOf: Stamp, held: [ItemID: Item]) {
        wholeReadAsOf = asOf
        // The first reason stands here too.
        unrefreshed = read.failures.reduce(into: [:]) { reasons, failure in
            if held[failure.key] != nil { reasons[failure.key] = unrefreshed[failure.key] ?? failure.value.reason }
        }
        if let distrustedUntil, asOf > distrustedUntil, read.failures[read.root] == nil { self.distrustedUntil = nil }
    }

    mutating func distrust(until stamp: Stamp) { distrustedUntil = max(distrustedUntil ?? stamp, stamp) }

    mutating func keep(only reached: Set<ItemID>) {
        if !suspects.isEmpty { suspects = suspects.filter { reached.contains($0.value.parent) } }
        if !unrefreshed.isEmpty { unrefreshed = unrefreshed.filter { reached.contains($0.key) } }
    }
}

extension RereadState.Suspect: WireValue {
    init(from wire: inout WireReader) throws(WireError) { try self.init(parent: wire.read(), since: wire.read()) }
    func write(to wire: inout WireWriter) { wire.write(parent, since) }
}

extension RereadState: WireValue {
    init(from wire: inout WireReader) throws(WireError) {
        try self.init(
            wholeReadAsOf: wire.read(), suspects: wire.read(), unrefreshed: wire.read(), failedLastReads: wire.read(),
            distrustedUntil: wire.read())
    }

    func write(to wire: inout WireWriter) {
        wire.write(wholeReadAsOf, suspects, unrefreshed, failedLastReads, distrustedUntil)
    }
}
