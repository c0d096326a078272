import Kafka
import Support

/// A received record that is not finished yet.
struct Claim: Hashable, Sendable {
    let source: TopicPartition
    let offset: Offset
    fileprivate let epoch: Int
}

/// Works out what may be committed when records finish out of order.
struct OffsetLedger: Sendable {
    private struct Partition {
        let epoch: Int
        /// Received and not yet committed, in order. Offsets may have gaps, so counting upward would wait forever.
        var pending: ArraySlice<Offset> = []
        var finished = Set<Offset>()
    }

    private var partitions: [TopicPartition: Partition] = [:]
    private var lastEpoch = 0

    mutating func received(_ offset: Offset, from source: TopicPartition) -> Claim {
        // An offset that falls means a rewind, after which earlier claims must not count.
        if partitions[source].map({ offset <= $0.pending.last ?? -1 }) ?? true {
            lastEpoch += 1
            partitions[source] = Partition(epoch: lastEpoch)
        }
        partitions[source]?.pending.append(offset)
        return Claim(source: source, offset: offset, epoch: partitions[source]?.epoch ?? lastEpoch)
    }

    /// The offset to commit, if that has moved.
    mutating func finished(_ claim: Claim) -> Offset? {
        // After a rebalance, this result could rewind the new owner's commit.
        guard partitions[claim.source]?.epoch == claim.epoch,
            var partition = partitions.removeValue(forKey: claim.source)
        else { return nil }
        defer { partitions[claim.source] = partition }
        let isNew = claim.offset >= partition.pending.first ?? .max && partition.finished.insert(claim.offset).inserted
        precondition(isNew, "Each job is finished once")
        var next: Offset?
        while let oldest = partition.pending.first, partition.finished.remove(oldest) != nil {
            partition.pending.removeFirst()
            next = oldest + 1
        }
        precondition(next ?? 0 <= partition.pending.first ?? .max, "A commit never passes an unfinished job")
        if partition.pending.isEmpty { partition.pending = [] }
        return next
    }

    /// How many of the partition's records are received and not yet committed.
    func backlog(of source: TopicPartition) -> Int { partitions[source]?.pending.count ?? 0 }

    mutating func forget(_ source: TopicPartition) { partitions[source] = nil }
}
