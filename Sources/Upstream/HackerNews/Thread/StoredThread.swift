import Basics
import Messages

/// All that is known of one thread. Reads may be merged into it late, out of order, and any number of times.
package struct StoredThread: Equatable, Sendable {
    /// An item that the root does not lead to is kept until a whole read that began this long after its own.
    static let graceForUnlinked = Duration.hours(1)
    /// A reply may be a few seconds old. What it takes away is believed only if a read this much later agrees.
    static let confirmationTime = Duration.seconds(10)
    /// After so many last reads that failed, the thread is let go as incomplete.
    static let maxLastReads = 7

    package let root: ItemID
    package private(set) var items: [ItemID: Item] = [:]
    /// Why each listed item that has never been read could not be.
    package private(set) var failures: [ItemID: ItemGap] = [:]
    package private(set) var following = Following(true, at: .distantPast)
    /// By the retention clock.
    package private(set) var unfollowedAt: WallTime?
    /// Until a whole read has arrived, an item's absence does not mean that it is missing.
    private(set) var hasWholeRead = false
    /// Dropped by `--retain`. Only being followed anew brings it back, not a late snapshot.
    package private(set) var isExpired = false
    package private(set) var rereadState = RereadState()

    package init(root: ItemID) { self.root = root }

    /// Every try at a last read has failed, so nothing will mend it.
    var isGivenUp: Bool { rereadState.failedLastReads >= Self.maxLastReads }

    /// Whether it must be read whole again, whatever the notices and the sweep do.
    package var needsReread: Bool {
        guard !isExpired else { return false }
        let isUnfinished =
            (1..<Self.maxLastReads).contains(rereadState.failedLastReads)
            || (following.isFollowed && !rereadState.unrefreshed.isEmpty)
        return isUnfinished || !rereadState.suspects.isEmpty || rereadState.distrustedUntil != nil
    }

    /// Item by item the later stamp wins, so a fetcher that was frozen cannot undo a newer read. A failure removes nothing.
    /// - Parameters:
    ///   - read: What a fetcher found.
    ///   - asOf: Of its snapshot.
    ///   - now: By the retention clock.
    /// - Returns: Whether anything but stamps changed.
    @discardableResult package mutating func merge(_ read: ThreadRead, asOf: Stamp, at now: WallTime) -> Bool {
        let before = (following.isFollowed, needsReread, isGivenUp, rereadState.unrefreshed)
        mergeFollowing(from: read, at: now)
        guard !isExpired else { return false }
        if read.isWhole, asOf >= rereadState.wholeReadAsOf { rereadState.beginWholeRead(read, asOf: asOf, held: items) }

        // No sweep will come to make up for a refresh that failed after the last read.
        if !following.isFollowed, !read.isWhole, !read.failures.isEmpty { rereadState.distrust(until: asOf) }

        var hasChanged = mergeItems(of: read)
        // The first reason stands, so that a cause that wavers does not rewrite the document.
        for (id, gap) in read.failures where items[id] == nil && failures[id] != gap && failures[id]?.reason == nil {
            failures[id] = gap
            hasChanged = true
        }
        if read.isWhole, !hasWholeRead, read.failures[root] == nil {
            hasWholeRead = true
            hasChanged = true
        }
        return hasChanged || before != (following.isFollowed, needsReread, isGivenUp, rereadState.unrefreshed)
    }

    /// Forgets what the walk did not reach.
    package mutating func prune(to walk: ThreadWalk) {
        if !failures.isEmpty { failures = failures.filter { items[$0.key] == nil && walk.reached.contains($0.key) } }
        rereadState.keep(only: walk.reached)
        guard items.count > walk.reached.count - walk.missing.count else { return }
        let oldest = rereadState.wholeReadAsOf - Self.graceForUnlinked
        items = items.filter { walk.reached.contains($0.key) || $0.value.readAt > oldest }
    }

    /// For a store that is behind its files: nothing is trusted until a whole read that begins after this stamp.
    package mutating func distrust(until stamp: Stamp) { rereadState.distrust(until: stamp) }

    package mutating func expire() {
        let last = following
        self = StoredThread(root: root)
        following = last
        isExpired = true
    }

    /// A thread stops being followed only with a last read that succeeded, or when the tries for one have run out.
    private mutating func mergeFollowing(from read: ThreadRead, at now: WallTime) {
        let decision = read.following
        guard decision.decidedAt >= following.decidedAt, decision.isFollowed || read.isWhole else { return }
        if decision.isFollowed || read.failures.isEmpty {
            rereadState.failedLastReads = 0
        } else if decision.decidedAt > following.decidedAt {
            rereadState.failedLastReads += 1
        }
        let isStillTrying = following.isFollowed && !read.failures.isEmpty && !isGivenUp
        following = Following(decision.isFollowed || isStillTrying, at: decision.decidedAt)
        isExpired = isExpired && !following.isFollowed
        unfollowedAt = following.isFollowed || isExpired ? nil : unfollowedAt ?? now
    }

    private mutating func mergeItems(of read: ThreadRead) -> Bool {
        var hasChanged = false
        var replaced: [Item] = []
        if items.isEmpty { items.reserveCapacity(read.items.count) }
        for item in read.items {
            guard let held = items.updateValue(item, forKey: item.id) else {
                hasChanged = true
                continue
            }
            let isSame = held.hasSameContent(as: item)
            if held.readAt > item.readAt {
                items[item.id] = held
                // A fetcher that has just taken over may have read later than its stamps say.
                if !isSame, read.isCold { rereadState.distrust(until: held.readAt) }
            } else if item.undoesWhatIsFinal(in: held), item.readAt - held.readAt < Self.confirmationTime {
                items[item.id] = held
                rereadState.distrust(until: item.readAt)
            } else {
                if !rereadState.suspects.isEmpty { for kid in item.kids { rereadState.suspects[kid] = nil } }
                if !isSame { replaced.append(held) }
            }
        }
        for held in replaced {
            keepUnconfirmedKids(of: held)
            if items[held.id]?.hasSameContent(as: held) != true { hasChanged = true }
        }
        return dropMovedSuspects() || hasChanged
    }

    /// Puts back the kids that a parent's new copy lacks, unless they have moved or an earlier copy lacked them too.
    private mutating func keepUnconfirmedKids(of old: Item) {
        guard var new = items[old.id], new.kids != old.kids else { return }
        let listed = Set(new.kids)
        for (index, id) in old.kids.enumerated() where !listed.contains(id) {
            guard let kid = items[id], kid.parent ?? old.id == old.id, !new.kids.contains(id) else { continue }
            let suspect = rereadState.suspects[id] ?? RereadState.Suspect(parent: old.id, since: new.readAt)
            let isConfirmed = new.readAt - suspect.since >= Self.confirmationTime
            rereadState.suspects[id] = isConfirmed ? nil : suspect
            if !isConfirmed { new.kids.insert(id, at: min(index, new.kids.count)) }
        }
        items[old.id] = new
    }

    private mutating func dropMovedSuspects() -> Bool {
        let moved = rereadState.suspects.filter { id, suspect in items[id]?.parent ?? suspect.parent != suspect.parent }
        for (id, suspect) in moved {
            items[suspect.parent]?.kids.removeAll { $0 == id }
            rereadState.suspects[id] = nil
        }
        return !moved.isEmpty
    }
}

extension StoredThread: WireMessage {
    package static let family = Wire.Family.storedThread

    package init(from wire: inout WireReader) throws(WireError) {
        root = try wire.read()
        following = try wire.read()
        unfollowedAt = try wire.read()
        hasWholeRead = try wire.read()
        isExpired = try wire.read()
        failures = try wire.read()
        let stored: [Item] = try wire.read()
        items = Dictionary(stored.lazy.map { ($0.id, $0) }) { $1 }
        rereadState = try wire.read(tag: .rereadState) ?? RereadState()
    }

    package func write(to wire: inout WireWriter) {
        wire.write(root, following, unfollowedAt, hasWholeRead, isExpired, failures, Array(items.values))
        wire.write(rereadState, tag: .rereadState)
    }
}
