import Kafka
import Messages
import Support

/// The outlines of the threads in this fetcher's partitions. Losing any of it costs a crawl, and nothing else.
struct ThreadCache: Sendable {
    struct Entry {
        /// Nil if it did not fit. Such a thread is read whole when its story is touched, and by the sweep.
        var outline: Outline?
        /// When its last whole read began.
        var readAt: Moment
        var isFollowed: Bool
    }

    private let maxItems: Int
    private var partitions: [TopicPartition: [ItemID: Entry]] = [:]
    private(set) var itemCount = 0

    init(maxItems: Int) { self.maxItems = maxItems }

    subscript(root: ItemID, in source: TopicPartition) -> Entry? { partitions[source]?[root] }

    mutating func dueDoubts(of root: ItemID, in source: TopicPartition) -> [ItemID] {
        partitions[source]?[root]?.outline?.dueDoubts() ?? []
    }

    /// Takes in reads that the broker has. A refresh of a thread that has been dropped meanwhile is passed over.
    mutating func adopt(_ reads: [ThreadRead], in source: TopicPartition, begunAt: Moment) {
        guard let last = reads.last else { return }
        let held = partitions[source]?.removeValue(forKey: last.root)
        guard var entry = held ?? (last.isWhole ? Entry(readAt: begunAt, isFollowed: true) : nil) else { return }
        itemCount -= entry.outline?.count ?? 0
        if last.isWhole {
            entry = Entry(outline: entry.outline ?? Outline(), readAt: begunAt, isFollowed: last.following.isFollowed)
        }
        if itemCount >= maxItems { entry.outline = nil }
        entry.outline?.adopt(reads, root: last.root, begunAt: begunAt)
        if itemCount + (entry.outline?.count ?? 0) > maxItems || !entry.isFollowed { entry.outline = nil }
        itemCount += entry.outline?.count ?? 0
        partitions[source, default: [:]][last.root] = entry
    }

    /// Forgets the partition's other threads.
    mutating func keep(only roots: Set<ItemID>, in source: TopicPartition) {
        for root in partitions[source].map({ Array($0.keys) }) ?? [] where !roots.contains(root) {
            forget(root, in: source)
        }
    }

    mutating func forget(_ root: ItemID, in source: TopicPartition) {
        itemCount -= partitions[source]?.removeValue(forKey: root)?.outline?.count ?? 0
    }
}
