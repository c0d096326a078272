import Messages
import Support

/// The shape of a thread as it was last published, without its text. It tells which reads a notice calls for.
struct Outline: Sendable {
    /// The most that the producer's clock may be behind a fetcher's without news being taken for old.
    static let clockSkew = Duration.seconds(2)

    private struct Node {
        var children: [ItemID]
        var readAt: Moment
        /// The item under which it is listed.
        var holder: ItemID?
    }

    private var nodes: [ItemID: Node] = [:]
    /// Items that are unread or `[delayed]`. Nothing may announce their change, so they are looked at now and then.
    private var doubts: [ItemID: (again: Recurrence, since: Moment)] = [:]

    var count: Int { nodes.count }
    var isEmpty: Bool { nodes.isEmpty }

    func holds(_ id: ItemID) -> Bool { !nodes.isEmpty && nodes[id] != nil }

    /// Since when it has been a doubt.
    func doubted(_ id: ItemID) -> Moment? { doubts[id]?.since }

    /// Whether it is held, or is a doubt and so has a schedule of its own.
    func knows(_ id: ItemID) -> Bool { !nodes.isEmpty && (nodes[id] != nil || doubts[id] != nil) }

    /// The held items that the notice says, or shows, to be out of date, and the unread ones that it shows to be there.
    func stale(after notice: Notice, issuedAt: Moment) -> [ItemID] {
        var stale = notice.touched
        for (kid, parent) in notice.parents {
            if nodes[parent]?.children.contains(kid) == false { stale.append(parent) }
            if let holder = nodes[kid]?.holder, holder != parent { stale.append(holder) }
            if nodes[kid] == nil { stale.append(kid) }
        }
        return stale.filter { id in nodes[id].map { $0.readAt < issuedAt + Self.clockSkew } ?? (doubts[id] != nil) }
    }

    /// Counts one notice, and returns the doubts that are due.
    mutating func dueDoubts() -> [ItemID] { doubts.keys.filter { doubts[$0]?.again.advance() == true } }

    mutating func adopt(_ reads: [ThreadRead], root: ItemID, begunAt: Moment) {
        for read in reads {
            nodes.reserveCapacity(read.items.count)
            for item in read.items where nodes[item.id].map({ $0.readAt <= item.readAt }) ?? true {
                nodes[item.id] = Node(children: item.children, readAt: item.readAt)
                if item.isDelayed {
                    doubts[item.id] = doubts[item.id] ?? (Recurrence(maxGap: 4), begunAt)
                } else if !doubts.isEmpty {
                    doubts[item.id] = nil
                }
            }
            for id in read.failures.keys where doubts[id] == nil { doubts[id] = (Recurrence(maxGap: 16), begunAt) }
        }
        relink(from: root, at: begunAt)
    }

    /// Notes under what each item is listed, and forgets those that the root no longer leads to.
    private mutating func relink(from root: ItemID, at now: Moment) {
        var (reached, stack) = (Set([root]), [root])
        reached.reserveCapacity(nodes.count)
        while let id = stack.popLast() {
            for child in nodes[id]?.children ?? [] where reached.insert(child).inserted {
                if let index = nodes.index(forKey: child) {
                    nodes.values[index].holder = id
                    stack.append(child)
                } else if doubts[child] == nil, nodes.count < Crawl.maxItems / 2 {
                    // Two overlapping reads can each leave a kid to the other.
                    doubts[child] = (Recurrence(maxGap: 16), now)
                }
            }
        }
        if nodes.keys.contains(where: { !reached.contains($0) }) { nodes = nodes.filter { reached.contains($0.key) } }
        doubts = doubts.filter { reached.contains($0.key) }
    }
}
