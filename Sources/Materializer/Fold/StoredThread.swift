import Messages
import Support

/// All that is known of one thread. Snapshots fold into it in any order, any number of times, to the same result.
struct StoredThread: Equatable, Sendable {
    /// An item that the root does not lead to is kept this long, since the read that links it may be on its way.
    static let graceForUnlinked = Duration.hours(1)

    let root: ItemID
    private(set) var items: [ItemID: Item] = [:]
    /// Why each listed item that has never been read could not be.
    private(set) var failures: [ItemID: String] = [:]
    private(set) var following = Following(true, at: .distantPast)
    private(set) var unfollowedAt: Moment?
    /// Until a whole read has arrived, an item's absence does not mean that it is missing.
    private(set) var hasWholeRead = false
    /// Dropped by `--retain`. Only being followed anew brings it back, not a late snapshot.
    private(set) var isExpired = false

    init(root: ItemID) { self.root = root }

    /// Item by item the later stamp wins, so a fetcher that was frozen cannot undo a newer read. A failure removes nothing.
    /// - Returns: Whether anything but stamps changed.
    @discardableResult mutating func merge(_ read: ThreadRead, at now: Moment) -> Bool {
        // A stamp from the future would win over every honest one until that time.
        let wasFollowed = following.isFollowed
        following = following.clamped(to: now).merged(with: read.following.clamped(to: now))
        isExpired = isExpired && !following.isFollowed
        guard !isExpired else { return false }
        unfollowedAt = following.isFollowed ? nil : unfollowedAt ?? now
        var hasChanged = wasFollowed != following.isFollowed

        if items.isEmpty { items.reserveCapacity(read.items.count) }
        for var item in read.items {
            item.readAt = min(item.readAt, now)
            guard var held = items.updateValue(item, forKey: item.id) else {
                hasChanged = true
                continue
            }
            guard held.readAt <= item.readAt || held.readAt > now else {
                items[item.id] = held
                continue
            }
            held.readAt = item.readAt
            if held != item || !held.hasSameWords(as: item) { hasChanged = true }
        }
        // The first reason stands, so that a cause that wavers does not rewrite the document.
        for (id, reason) in read.failures where items[id] == nil && failures[id] != reason {
            if let first = failures[id], first != ThreadRead.stillTrying { continue }
            (failures[id], hasChanged) = (reason, true)
        }
        if read.isWhole, !hasWholeRead, read.failures[root] == nil { (hasWholeRead, hasChanged) = (true, true) }
        return hasChanged
    }

    /// Forgets what the walk did not reach.
    mutating func prune(to walk: ThreadWalk, at now: Moment) {
        if !failures.isEmpty { failures = failures.filter { items[$0.key] == nil && walk.reached.contains($0.key) } }
        guard items.count > walk.reached.count - walk.missing.count else { return }
        items = items.filter { walk.reached.contains($0.key) || now - $0.value.readAt < Self.graceForUnlinked }
    }

    mutating func expire() { (items, failures, unfollowedAt, hasWholeRead, isExpired) = ([:], [:], nil, false, true) }
}

extension Following {
    fileprivate func clamped(to now: Moment) -> Following { Following(isFollowed, at: min(decidedAt, now)) }
}

extension StoredThread: WireMessage {
    static let family = Wire.Family.storedThread

    init(from wire: inout WireReader) throws(WireError) {
        (root, following, unfollowedAt) = try (wire.read(), wire.read(), wire.read())
        (hasWholeRead, isExpired, failures) = try (wire.read(), wire.read(), wire.read())
        let stored: [Item] = try wire.read()
        items = Dictionary(stored.lazy.map { ($0.id, $0) }) { $1 }
    }

    func write(to wire: inout WireWriter) {
        wire.write(root, following, unfollowedAt, hasWholeRead, isExpired, failures, Array(items.values))
    }
}
