import Messages
import ThreadmillDocuments

/// A thread in display order: depth first from the root, following `kids`. It uses no recursion, so depth is no limit.
package struct ThreadWalk: Sendable {
    package struct Stop: Sendable {
        package let item: Item
        /// The item that it was first met under, which its own `parent` may contradict.
        let parent: ItemID
        let depth: Int
    }

    package let root: Item
    package private(set) var comments: [Stop] = []
    private(set) var options: [Item] = []
    /// Listed, and not held.
    package private(set) var missing: [ItemID] = []
    /// Every ID met, held or missing.
    private(set) var reached: Set<ItemID>

    /// Nil if the thread has no document: it has not been read whole yet, or its root never could be.
    package init?(_ thread: StoredThread) {
        guard thread.hasWholeRead, let root = thread.items[thread.root] else { return nil }
        self.root = root
        reached = Set(minimumCapacity: thread.items.count)
        reached.insert(root.id)
        comments.reserveCapacity(thread.items.count)
        var stack = root.kids.reversed().map { (id: $0, parent: root.id, depth: 0) }
        while let (id, parent, depth) = stack.popLast() {
            guard reached.insert(id).inserted else { continue }
            guard let item = thread.items[id] else {
                missing.append(id)
                continue
            }
            comments.append(Stop(item: item, parent: parent, depth: depth))
            for kid in item.kids.reversed() { stack.append((kid, id, depth + 1)) }
        }
        for id in root.parts {
            let isNew = reached.insert(id).inserted
            if let option = thread.items[id] { options.append(option) } else if isNew { missing.append(id) }
        }
    }
}

extension Item {
    package var state: ItemState {
        if isDeleted { return .deleted }
        if isDead || text == "[dead]" || text == "[flagged]" { return .dead }
        return isDelayed ? .delayed : .live
    }

    var isLive: Bool { state == .live }

    /// Whether only their stamps differ.
    func hasSameContent(as other: Item) -> Bool {
        var restamped = self
        restamped.readAt = other.readAt
        return restamped == other && hasSameWords(as: other)
    }

    /// A deletion, and the end of a delay, are all but never undone. A copy that undoes one is most likely old.
    func undoesWhatIsFinal(in held: Item) -> Bool { (held.isDeleted && !isDeleted) || (isDelayed && !held.isDelayed) }

    /// `==` takes a composed and a decomposed accent for the same. Their lengths tell them apart.
    func hasSameWords(as other: Item) -> Bool {
        func isSame(_ a: String?, _ b: String?) -> Bool { a == b && a?.utf8.count == b?.utf8.count }
        return isSame(text, other.text) && isSame(title, other.title) && isSame(url, other.url)
    }
}
