import Model
import Primitives
import Store

/// Carries out the orders of `backfill`, `import` and `forget`, and says how each stands.
final class Orders {
    /// `forget --user` looks through so many items in one turn.
    static let itemsPerTurn = 20_000
    /// An import that has sent nothing for this long may have been killed, so its threads are made meanwhile.
    static let importPause = Duration.seconds(30)
    /// After this long it is dropped.
    static let importTimeout = Duration.days(1)
    /// About a day of IDs. Every dump has smaller holes, which would be too many to keep account of.
    static let leastGapInDump = 10_000
    static let reportInterval = Duration.milliseconds(200)

    private let store: Store
    private let items: ItemCache
    private let merge: Merge
    private let ledger: Ledger
    private let threads: ThreadLives
    private let purpose: MaterializerSettings.Purpose
    /// Backfills from an earlier start, which this materializer is not here to carry on.
    private var dormant = Set<Order.ID>()
    /// The imports whose last chunk has yet to come, each with when it was last heard from.
    private var feeding: [Order.ID: Instant] = [:]
    private var reported: [Order.ID: (report: OrderReport, at: Instant)] = [:]
    /// Orders that have been given, or given again, since the last report.
    private var asked = Set<Order.ID>()

    init(
        store: Store, items: ItemCache, merge: Merge, ledger: Ledger, threads: ThreadLives,
        purpose: MaterializerSettings.Purpose, at now: Instant
    ) {
        self.store = store
        self.items = items
        self.merge = merge
        self.ledger = ledger
        self.threads = threads
        self.purpose = purpose
        for order in ledger.state.orders {
            if order.backfill != nil, purpose != .pipeline(.continuous) { dormant.insert(order.order.id) }
            if order.order.action == .importDump, order.isFeeding { feeding[order.order.id] = now - Self.importPause }
        }
    }

    var activeBackfills: [Order.ID] {
        ledger.state.orders.filter { $0.backfill != nil && !dormant.contains($0.order.id) }.map(\.order.id)
    }

    /// Whether an order needs another turn, though nothing more arrives.
    var hasWork: Bool {
        ledger.state.orders.contains { order in
            if case .forget = order.order.action { !order.remaining.isEmpty } else { false }
        }
    }

    /// While rows still come, making threads of them would be work to do again.
    func isImporting(at now: Instant) -> Bool { feeding.values.contains { now - $0 < Self.importPause } }

    func accept(_ order: Order, in turn: Turn) throws {
        asked.insert(order.id)
        guard ledger[order: order.id] == nil, !ledger.state.ended.contains(where: { $0.order == order.id }) else {
            // A command that has taken over from a `run` carries on its own order.
            if purpose == .orders, dormant.remove(order.id) != nil { try cancelDormant(for: order) }
            return
        }
        var open = OpenOrder(order, stamp: turn.stamp)
        switch order.action {
        case .backfill(let backfill):
            open.remaining = backfill.ids
            ledger.state.hasBackfilled = true
            // A single pass would end long before it.
            if purpose == .pipeline(.singlePass) { dormant.insert(order.id) } else { try cancelDormant(for: order) }
        case .cancel:
            for other in ledger.state.orders where other.backfill != nil {
                try store.handOverReads(of: other.order.id, to: nil, isCancelled: true)
                ledger.end(other.order.id, as: .cancelled)
            }
        case .importDump:
            open.isFeeding = true
            feeding[order.id] = turn.now.instant
        case .forget(let target):
            try store.setForgotten(target, true)
            merge.forgotten.insert(target)
            // A search's document may have a hit of theirs that is not held.
            turn.staleSummaries.insert(.lists)
            if case .item(let id) = target {
                if try forget(id, in: turn) { open.report.taken = 1 }
            } else if let (first, last) = try store.itemBounds() {
                open.remaining = IDRanges([first.id.rawValue...last.id.rawValue])
            }
        case .remember(let target):
            try store.setForgotten(target, false)
            open.report.taken = merge.forgotten.remove(target) == nil ? 0 : 1
        }
        ledger.state.orders.append(open)
    }

    /// Stores a dump's rows. A thread that they do not give whole is made once the rows have stopped coming.
    func take(_ chunk: DumpChunk, in turn: Turn) throws {
        guard var order = ledger[order: chunk.order], order.isFeeding, chunk.number == order.report.lastChunk + 1 else {
            return
        }
        let hasThreads = try store.number(.heldThreads) ?? 0 > 0
        var unsettled = Set<ItemID>()
        for item in chunk.items {
            let row = try items[item.id]
            let outcome = try merge.merge(item, readAt: .ofDumps, into: row, in: turn)
            if case .unchanged = outcome {
                if item.isStory { try threads.markImported(item.id, isChanged: false, in: turn) }
                continue
            }
            order.report.taken += 1
            if item.isStory {
                unsettled.insert(item.id)
                turn.importedStories.append(item.id)
            }
            if let container = item.container, row.placement == nil {
                turn.unplaced[container, default: []].append(item.id)
            }
            guard hasThreads else { continue }
            if let thread = row.placement?.thread { unsettled.insert(thread) }
            if let thread = try item.container.flatMap(thread(holding:)) { unsettled.insert(thread) }
        }
        for root in unsettled.sorted() { try threads.markImported(root, isChanged: true, in: turn) }
        order.remaining.formUnion(IDRanges(ids: chunk.items.map(\.id)))
        order.remaining = order.remaining.bridging(gapsUnder: Self.leastGapInDump)
        ledger.state.imported.formUnion(order.remaining)
        order.report.lastChunk = chunk.number
        order.isFeeding = !chunk.isLast
        feeding[chunk.order] = chunk.isLast ? nil : turn.now.instant
        ledger[order: chunk.order] = order
    }

    /// Does the next part of each `forget`.
    func advance(in turn: Turn) throws {
        for var order in ledger.state.orders {
            guard case .forget(.user(let name)) = order.order.action, let span = order.remaining.ranges.first else {
                continue
            }
            var theirs: [ItemID] = []
            var others = Set<String>()
            var (looked, last) = (0, span.upperBound)
            // Rows of this turn are not in the store yet, but the merge has dealt with them.
            try store.scanItems(after: span.lowerBound - 1) { row in
                if row.item?.by == name { theirs.append(row.id) }
                if let by = row.item?.by, order.report.taken == 0, abs(by.utf8.count - name.utf8.count) <= 1 {
                    others.insert(by)
                }
                looked += 1
                if looked == Self.itemsPerTurn { last = min(last, row.id.rawValue) }
                return looked < Self.itemsPerTurn
            }
            for id in theirs where try forget(id, in: turn) { order.report.taken += 1 }
            order.report.nearName = name.nearest(among: [order.report.nearName].compactMap { $0 } + others.sorted())
            order.remaining = order.remaining.subtracting(IDRanges([span.lowerBound...last]))
            ledger[order: order.order.id] = order
        }
    }

    /// Has each backfill that seems done see to its orphans. Returns whether there was such a backfill.
    func claimOrphans(in turn: Turn) throws -> Bool {
        let drained = try ledger.state.orders.filter {
            try $0.backfill != nil && !dormant.contains($0.order.id) && isDrained($0)
        }
        for order in drained { try threads.claimOrphans(of: order, in: turn) }
        return !drained.isEmpty
    }

    /// Ends each order that has nothing left to do.
    /// - Parameters:
    ///   - turn: The transaction.
    ///   - filesAhead: Counts the threads whose files are newer than a restored store, and wait for a crawl.
    /// - Returns: Whether any has ended.
    func endFinished(in turn: Turn, filesAhead: () throws -> Int) throws -> Bool {
        let count = ledger.state.ended.last?.order
        for var order in ledger.state.orders where !dormant.contains(order.order.id) {
            let id = order.order.id
            var isDone = order.remaining.isEmpty
            order.report.pending = order.remaining.count
            switch order.order.action {
            case .backfill: isDone = try isDrained(order) && (purpose == .orders || filesAhead() == 0)
            case .importDump where order.isFeeding:
                if turn.now.instant - (feeding[id] ?? .distantPast) > Self.importTimeout {
                    ledger.end(id, as: .cancelled)
                }
                continue
            case .importDump:
                order.report.pending = try store.unsettledCount()
                isDone = order.report.pending == 0
                if isDone {
                    order.report.incompleteThreads = try store.incompleteCounts().all
                    order.report.orphans = try store.orphanCount()
                }
            case .forget where isDone:
                // Those files may have the text. Only a pipeline can read them again.
                order.report.failures = try filesAhead()
                isDone = purpose == .orders || order.report.failures == 0
            case .cancel, .forget, .remember: break
            }
            ledger[order: id] = order
            if isDone { ledger.end(id, as: .done) }
        }
        return ledger.state.ended.last?.order != count
    }

    /// The reports that commands are waiting for. Call it only once all that they say has been delivered.
    func takeReports(at now: Instant) -> [OrderReport] {
        var due: [OrderReport] = []
        for report in ledger.state.orders.map(\.report) + ledger.state.ended {
            let last = reported[report.order]
            let isUrgent =
                last.map { $0.report.state != report.state || $0.report.lastChunk != report.lastChunk } == true
            let isFresh =
                last.map { $0.report != report && now - $0.at >= Self.reportInterval } ?? (report.state == .underWay)
            guard asked.contains(report.order) || isUrgent || isFresh else { continue }
            due.append(report)
            reported[report.order] = report.state == .underWay ? (report, now) : nil
        }
        asked = []
        return due
    }

    private func isDrained(_ backfill: OpenOrder) throws -> Bool {
        try backfill.remaining.isEmpty
            && !ledger.overlapping(backfill.order.id).contains { try store.awaitsReads(order: $0) }
    }

    private func thread(holding id: ItemID) throws -> ItemID? {
        guard let row = items.rowAtHand(id) else { return try store.thread(holding: id) }
        return row.placement?.thread
    }

    private func forget(_ id: ItemID, in turn: Turn) throws -> Bool {
        let row = try items[id]
        guard merge.applyForgetting(to: row) else { return false }
        turn.touch(row.placement?.thread, .live)
        turn.hasChangedItems = true
        turn.staleSummaries.insert(.lists)
        return true
    }

    /// With its own workers, a backfill does what it was asked and no more. It finishes the threads that were begun.
    private func cancelDormant(for order: Order) throws {
        guard case .backfill(let backfill) = order.action else { return }
        for id in dormant.sorted() {
            let isIncluded = ledger[order: id]?.backfill?.ids.subtracting(backfill.ids).isEmpty == true
            try store.handOverReads(of: id, to: order.id, isCancelled: !isIncluded)
            ledger.end(id, as: .cancelled)
        }
        dormant = []
    }
}
