import Model
import Primitives
import Store
import Wire

/// An order that the materializer has taken.
struct OpenOrder: Equatable {
    let order: Order
    /// When it was taken.
    let stamp: Stamp
    /// The IDs that it has yet to go through. For an import, those that its rows so far span.
    var remaining = IDRanges()
    /// For an import: more of its rows are to come.
    var isFeeding = false
    var report: OrderReport

    init(_ order: Order, stamp: Stamp) {
        self.order = order
        self.stamp = stamp
        report = OrderReport(order: order.id)
    }

    var backfill: Backfill? { if case .backfill(let backfill) = order.action { backfill } else { nil } }
}

/// Keeps account of ranges of IDs: which are wanted, and which are covered. `--whole-site` is a range with an open end.
///
/// It is saved in the transaction that stores the items, so it is all the progress that there is to keep.
final class Ledger {
    /// Without `--whole-site`, new replies to held items are looked for this far back after a stop: about four days.
    static let maxCatchUp = 50_000
    /// So many reports on orders that have ended are remembered, for the commands that wait on them.
    static let maxEndedOrders = 32

    struct State: Equatable {
        /// Each of these was held, or is unreadable or being tried again.
        var covered = IDRanges()
        /// The new IDs that have been looked at, whether they were kept or not.
        var watched = IDRanges()
        /// What the imports have spanned, small holes included.
        var imported = IDRanges()
        /// `--whole-site` holds every item after this one. Nil if it has never been on.
        var siteStart: Int?
        /// The site's newest item when the pipeline first watched it.
        var firstSeen: ItemID?
        /// The highest new ID that has really been read, so a `maxitem` that leaps cannot start a flood.
        var newest: ItemID?
        var hasBackfilled = false
        /// Oldest first.
        var orders: [OpenOrder] = []
        var ended: [OrderReport] = []
    }

    var state: State
    private var saved: State
    /// The producer's latest word.
    private(set) var watch: SiteWatch?
    private var hasReadNewest = false
    private let store: Store

    init(store: Store) throws {
        self.store = store
        state = try store.value() ?? State()
        saved = state
        let blank = SiteWatch(since: nil, isWholeSite: false, sweepInterval: .zero, pollInterval: nil)
        if case .watch(let stored) = try store.control(like: .watch(blank))?.fact { watch = stored }
    }

    var isWholeSite: Bool { watch?.isWholeSite == true }

    func save() throws {
        if state != saved { try store.save(value: state) }
        saved = state
    }

    // MARK: New items

    func adopt(_ watch: SiteWatch) {
        self.watch = watch
        state.firstSeen = state.firstSeen ?? watch.since
        openSite()
    }

    /// Takes note of an answer for the site's newest IDs.
    func sawNewest(in batch: ReadBatch) {
        let asked = Set(batch.job.ids)
        guard let highest = batch.reads.filter({ $0.item != nil && asked.contains($0.id) }).map(\.id).max() else {
            return
        }
        state.newest = max(state.newest ?? highest, highest)
        hasReadNewest = true
        openSite()
    }

    /// Accounts for the IDs of an answer. Those that failed are in the schedule.
    /// - Parameters:
    ///   - batch: The answer.
    ///   - wanted: Those of its IDs that `--whole-site` was waiting for.
    func cover(_ batch: ReadBatch, wanted: [ItemID]) {
        let newest = state.newest?.rawValue ?? 0
        if !wanted.isEmpty { state.covered.formUnion(IDRanges(ids: wanted.filter { $0.rawValue <= newest })) }
        guard batch.job.reach == .parent || batch.job.isCatchUp else { return }
        // Another part of the answer may have been lost.
        let answered = Set(batch.reads.map(\.id))
        state.watched.formUnion(IDRanges(ids: batch.job.ids.filter { $0.rawValue <= newest && answered.contains($0) }))
    }

    /// The new IDs that were missed, as during a stop.
    var missedNewIDs: IDRanges {
        guard let newest = state.newest?.rawValue else { return IDRanges() }
        if isWholeSite {
            guard let start = state.siteStart, start < newest else { return IDRanges() }
            return IDRanges(state.covered.gaps(in: start + 1...newest))
        }
        let first = max(state.watched.ranges.first?.lowerBound ?? newest, newest - Self.maxCatchUp)
        return first < newest ? IDRanges(state.watched.gaps(in: first...newest)) : IDRanges()
    }

    /// Whether it was posted after the pipeline first watched the site. False if it never has.
    func isPostedSinceStart(_ id: ItemID) -> Bool { id > state.firstSeen ?? id }

    /// Whether it was posted since the start, or was among the newest then.
    func isRecent(_ id: ItemID) -> Bool { isPostedSinceStart(id) || state.watched.contains(id) }

    /// Whether `--whole-site` is still to bring this item.
    func siteWants(_ id: ItemID) -> Bool {
        guard isWholeSite, let start = state.siteStart else { return false }
        return id.rawValue > start && !state.covered.contains(id)
    }

    /// Whether the pipeline would have brought this item as news, had a backfill not come to it first.
    /// - Parameters:
    ///   - id: The item.
    ///   - isThreadHeld: Without `--whole-site`, only replies to held items are brought.
    func isNews(_ id: ItemID, isThreadHeld: Bool) -> Bool {
        if isWholeSite, let start = state.siteStart, let firstSeen = state.firstSeen {
            return id.rawValue > start && id > firstSeen
        }
        guard isThreadHeld, watch?.pollInterval != nil, let since = watch?.since else { return false }
        return id > since
    }

    /// The first start goes on from a dump's last ID, if there has been an import.
    private func openSite() {
        guard isWholeSite, state.siteStart == nil, hasReadNewest, let since = watch?.since, let newest = state.newest
        else {
            return
        }
        state.siteStart = min(since.rawValue, newest.rawValue, state.imported.ranges.last?.upperBound ?? .max)
    }

    // MARK: Orders

    subscript(order id: Order.ID?) -> OpenOrder? {
        get { state.orders.first { $0.order.id == id } }
        set {
            guard let newValue, let index = state.orders.firstIndex(where: { $0.order.id == id }) else { return }
            state.orders[index] = newValue
        }
    }

    /// The backfill that is still to come to this ID, if any is.
    func backfill(wanting id: ItemID) -> Order.ID? {
        state.orders.last { $0.backfill != nil && $0.remaining.contains(id) }?.order.id
    }

    /// The backfills whose ranges have this ID, whether they have come to it or not.
    func backfills(including id: ItemID) -> [OpenOrder] {
        state.orders.filter { $0.backfill?.ids.contains(id) == true }
    }

    /// A backfill's own ID is covered once it is held or given up on.
    func cover(_ id: ItemID, for order: Order.ID?) {
        // Backfills that overlap read for each other.
        guard order != nil, state.orders.contains(where: { $0.backfill?.ids.contains(id) == true }) else { return }
        state.covered.insert(id.rawValue...id.rawValue)
    }

    /// Counts it against the backfill that asked for it, and any other that shares IDs with that one.
    func countFailure(for order: Order.ID) {
        for other in overlapping(order) { self[order: other]?.report.failures += 1 }
    }

    /// This backfill, and those that share IDs with it. Each reads for the others.
    func overlapping(_ order: Order.ID) -> [Order.ID] {
        guard let ids = self[order: order]?.backfill?.ids else { return [] }
        return state.orders.filter { $0.backfill?.ids.intersection(ids).isEmpty == false }.map(\.order.id)
    }

    func end(_ order: Order.ID, as ending: OrderReport.State) {
        guard var report = self[order: order]?.report else { return }
        report.state = ending
        report.pending = 0
        state.orders.removeAll { $0.order.id == order }
        state.ended = state.ended.suffix(Self.maxEndedOrders - 1) + [report]
    }
}

extension OpenOrder: WireValue {
    init(from wire: inout WireReader) throws(WireError) {
        try self.init(wire.read(), stamp: wire.read())
        remaining = try wire.read()
        isFeeding = try wire.read()
        report = try wire.read()
    }

    func write(to wire: inout WireWriter) { wire.write(order, stamp, remaining, isFeeding, report) }
}

extension Ledger.State: WireMessage {
    static let family = Frame.Family.ledger

    init(from wire: inout WireReader) throws(WireError) {
        try self.init(
            covered: wire.read(), watched: wire.read(), imported: wire.read(), siteStart: wire.read(),
            firstSeen: wire.read(), newest: wire.read(), hasBackfilled: wire.read(), orders: wire.read(),
            ended: wire.read())
    }

    func write(to wire: inout WireWriter) {
        wire.write(covered, watched, imported, siteStart, firstSeen, newest, hasBackfilled, orders, ended)
    }
}
