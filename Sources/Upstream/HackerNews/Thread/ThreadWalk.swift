import Messages

/// Where an item stands in a thread. The root has no parent and no depth.
package struct Placement: Equatable, Sendable {
    /// The item that it was first met under, which its own `parent` may contradict.
    package var parent: ItemID?
    package var parentBy: String?
    package var depth: Int?
    /// Whether its own `parent` leads to this thread's root. That decides between two threads that list it.
    package var isHome: Bool

    package init(parent: ItemID? = nil, parentBy: String? = nil, depth: Int? = nil, isHome: Bool = true) {
        self.parent = parent
        self.parentBy = parentBy
        self.depth = depth
        self.isHome = isHome
    }
}

/// A thread in display order: depth first from the root, following `kids`. It uses no recursion, so depth is no limit.
package struct ThreadWalk: Sendable {
    /// How far a comment's own parents are followed where they differ from the walk's. It also ends a loop.
    private static let maxClimb = 1000

    package struct Stop: Sendable {
        package let item: Item
        package let placement: Placement
    }

    /// The root, and then its comments.
    package private(set) var stops: [Stop]
    private(set) var options: [Item] = []
    /// Listed, and not held.
    package private(set) var missing: [ItemID] = []
    /// Every ID met, with its index in ``stops``. An option and a missing item have none.
    private var indices: [ItemID: Int?]

    /// Nil if the thread has no document: it has not been read whole yet, or its root never could be.
    package init?(_ thread: StoredThread) {
        guard thread.hasWholeRead else { return nil }
        self.init(unfinished: thread)
    }

    /// Walks what there is so far. Nil if the root is not held.
    package init?(unfinished thread: StoredThread) {
        guard let root = thread.items[thread.root] else { return nil }
        stops = [Stop(item: root, placement: Placement())]
        stops.reserveCapacity(thread.items.count)
        indices = Dictionary(minimumCapacity: thread.items.count)
        indices[root.id] = 0
        var stack = root.kids.reversed().map { (id: $0, listerIndex: 0) }
        while let (id, listerIndex) = stack.popLast() {
            guard !reaches(id) else { continue }
            guard let item = thread.items[id] else {
                indices.updateValue(nil, forKey: id)
                missing.append(id)
                continue
            }
            indices[id] = stops.count
            for kid in item.kids.reversed() { stack.append((kid, stops.count)) }
            stops.append(Stop(item: item, placement: placement(of: item, under: listerIndex, in: thread)))
        }
        for id in root.parts {
            let option = thread.items[id]
            if let option { options.append(option) }
            guard !reaches(id) else { continue }
            indices.updateValue(nil, forKey: id)
            if option == nil { missing.append(id) }
        }
    }

    package var root: Item { stops[0].item }
    package var comments: ArraySlice<Stop> { stops.dropFirst() }
    /// How many of the thread's held items it met.
    var heldCount: Int { indices.count - missing.count }

    package subscript(id: ItemID) -> Stop? { indices[id].flatMap { $0.map { stops[$0] } } }

    /// Whether it met the ID, held or missing.
    package func reaches(_ id: ItemID) -> Bool { indices.index(forKey: id) != nil }

    /// For each held item that is not listed by the parent that it names: the item whose `kids` may be out of date.
    package func disputes(in thread: StoredThread) -> [(kid: ItemID, parent: ItemID)] {
        var disputes: [(kid: ItemID, parent: ItemID)] = []
        for stop in comments where stop.item.parent != nil && stop.item.parent != stop.placement.parent {
            disputes += [stop.placement.parent, stop.item.parent].compactMap { parent in
                parent.flatMap { self[$0] == nil ? nil : (stop.item.id, $0) }
            }
        }
        guard thread.items.count > heldCount else { return disputes }
        for item in thread.items.values where !reaches(item.id) {
            if let parent = item.container, self[parent] != nil { disputes.append((item.id, parent)) }
        }
        return disputes
    }

    private func placement(of item: Item, under index: Int, in thread: StoredThread) -> Placement {
        let lister = stops[index].item.id
        var isHome = stops[index].placement.isHome
        if let parent = item.parent, parent != lister {
            isHome = sequence(first: parent) { thread.items[$0]?.parent }.prefix(Self.maxClimb).contains(thread.root)
        }
        return Placement(
            parent: lister, parentBy: stops[index].item.by, depth: stops[index].placement.depth.map { $0 + 1 } ?? 0,
            isHome: isHome)
    }
}
