import Messages
import Support
import Upstream

/// Reads a thread, or the changed parts of one. A kid is asked for the moment its parent arrives.
struct Crawl: Reading {
    static let maxItems = 200_000
    static let maxBytes = 256 << 20
    /// A larger read is sent as several snapshots.
    static let maxSnapshotBytes = 1 << 20
    /// In a refresh an item is retried only briefly, so that it delays no other news. It then becomes a doubt.
    static let patienceInRefresh = Duration.milliseconds(500)

    /// Ranks in the request pool. Between `root` and `requested` come the kids of threads, the largest thread first,
    /// since the run ends with its deepest chain.
    enum Urgency: Int {
        case news = -3_000_000
        case doubt = -2_500_000
        case root = -2_000_000
        case requested = 1
    }

    private let root: ItemID
    private let seeds: [ItemID]
    /// Not descended into. Empty for a whole read.
    private let known: Outline
    private let urgency: Urgency
    private let retryFor: Duration
    private var seen: Set<ItemID>
    private var outstanding = 0
    private var expectedSize = 0
    private var bytes = 0
    private var items: [Item] = []
    private var failures: [ItemID: String] = [:]

    /// With no seeds, it reads the whole thread.
    init(root: ItemID, seeds: [ItemID]? = nil, known: Outline = Outline(), urgency: Urgency, patience: Duration) {
        self.root = root
        self.seeds = seeds ?? [root]
        self.known = known
        self.urgency = urgency
        retryFor = patience
        seen = Set(self.seeds + [root])
    }

    private var patience: Duration { known.isEmpty ? retryFor : min(retryFor, Self.patienceInRefresh) }

    var readsLeft: Int { max(outstanding, expectedSize - items.count) }

    mutating func begin() -> Step {
        outstanding = seeds.count
        return Step(reads: seeds.map { Read(.item($0), priority: urgency.rawValue, patience: patience) })
    }

    mutating func absorb(_ outcome: Outcome, at now: Moment) -> Step {
        var step = Step()
        switch (outcome.resource, outcome.result) {
        case (_, .success(.item(let item))):
            if item.id == root, known.isEmpty {
                expectedSize = min(max(item.descendants ?? 0, item.kids.count), Self.maxItems)
            }
            bytes += item.estimatedBytes
            step.reads = reads(below: item)
            items.append(item)
        case (.item(let id), .failure(let failure)):
            let tried = known.doubted(id).map { now - $0 } ?? patience
            let hasTimeLeft = !known.isEmpty && failure.kind != .refused && tried < retryFor
            failures[id] = hasTimeLeft ? ThreadRead.stillTrying : failure.reason
        default: break
        }
        outstanding += step.reads.count - 1
        if outstanding == 0 { (step.findings, step.isLast) = (findings(), true) }
        return step
    }

    private mutating func reads(below item: Item) -> [Read] {
        let priority = urgency == .root ? -expectedSize : urgency.rawValue
        var reads: [Read] = []
        for child in item.children where !known.knows(child) && seen.insert(child).inserted {
            // What is past the limit is listed by its parent and has no item, so the thread shows it as missing.
            guard seen.count <= Self.maxItems, bytes <= Self.maxBytes else { break }
            reads.append(Read(.item(child), priority: priority, patience: patience))
        }
        return reads
    }

    /// Kids go before their parents, so that no snapshot lists an item that is still to come.
    private func findings() -> [Snapshot.Content] {
        // The fetcher fills this in as it publishes.
        let following = Following(true, at: .distantPast)
        var (parts, end, size): ([ThreadRead], Int, Int) = ([], items.count, 0)
        for index in items.indices.dropFirst().reversed() where bytes > Self.maxSnapshotBytes {
            size += items[index].estimatedBytes
            guard size >= Self.maxSnapshotBytes else { continue }
            parts.append(ThreadRead(root: root, isWhole: false, following: following, items: Array(items[index..<end])))
            (end, size) = (index, 0)
        }
        let rest = parts.isEmpty ? items : Array(items[..<end])
        parts.append(
            ThreadRead(root: root, isWhole: known.isEmpty, following: following, items: rest, failures: failures))
        return parts.map(Snapshot.Content.thread)
    }
}
