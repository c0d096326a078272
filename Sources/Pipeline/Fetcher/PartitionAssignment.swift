import KafkaTypes
import MachineCore
import Messages

/// The fetcher's share of the jobs topics: what may be committed, and which partitions are paused.
struct PartitionAssignment: Sendable {
    /// A partition with this many unfinished records is paused until half are done.
    static let maxBacklog = 4096

    private var ledger = OffsetTracker()
    private(set) var assigned = Set<TopicPartition>()
    private var paused = Set<TopicPartition>()
    /// Outlasts a rebalance, which gives most partitions straight back.
    private var nextOffsets: [TopicPartition: Offset] = [:]
    /// Each partition's latest notice, and the threads that it named as followed.
    private(set) var notices: [TopicPartition: (issuedAt: Stamp, roots: [ItemID])] = [:]

    /// Returns the partitions that it had before the rebalance and has not been given back.
    mutating func assign(_ partitions: [TopicPartition]) -> [TopicPartition] {
        assigned.formUnion(partitions)
        let lost = nextOffsets.keys.filter { !assigned.contains($0) }
        for partition in lost { nextOffsets[partition] = nil }
        return lost
    }

    mutating func revoke(_ partitions: Set<TopicPartition>) {
        for partition in partitions {
            ledger.forget(partition)
            notices[partition] = nil
        }
        assigned.subtract(partitions)
        paused.subtract(partitions)
    }

    /// Whether records before this one went to another fetcher, or were lost.
    func hasGap(before record: ConsumerRecord) -> Bool {
        nextOffsets[record.topicPartition].map { record.offset > $0 } ?? false
    }

    mutating func receive(_ record: ConsumerRecord, actions: inout [Action]) -> PendingOffset {
        nextOffsets[record.topicPartition] = record.offset + 1
        let claim = ledger.received(record.offset, from: record.topicPartition)
        if ledger.backlog(of: record.topicPartition) >= Self.maxBacklog, paused.insert(record.topicPartition).inserted {
            actions.append(.setPaused(true, record.topicPartition))
        }
        return claim
    }

    mutating func heard(_ notice: Notice, issuedAt: Stamp, in partition: TopicPartition) {
        notices[partition] = (issuedAt, notice.roots)
    }

    mutating func finish(_ claims: [PendingOffset], actions: inout [Action]) {
        for claim in claims {
            guard let next = ledger.finished(claim) else { continue }
            actions.append(.commit(claim.topicPartition, next: next))
            if ledger.backlog(of: claim.topicPartition) <= Self.maxBacklog / 2,
                paused.remove(claim.topicPartition) != nil
            {
                actions.append(.setPaused(false, claim.topicPartition))
            }
        }
    }

    /// Nothing resumes them afterwards.
    mutating func pauseForGood(actions: inout [Action]) {
        paused = []
        actions += assigned.sorted().map { .setPaused(true, $0) }
    }
}
