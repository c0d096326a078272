import Machines
import Model
import Primitives
import Wire

/// A `backfill`, an `import` or a `forget`, as a user runs it: again and again, until it ends with nothing unread.
final class SimulatedCommand {
    private static let rowsPerChunk = 7

    let action: Order.Action
    /// The rows of an import.
    let rows: [Item]
    private let environment: Environment
    private let broker: SimulatedBroker
    private let materializer: SimulatedMaterializer
    /// Whether it reaches the materializer as beside a `run`, and not through the broker.
    private let isDirect: Bool
    private var client: OrderClient?
    private var controlPosition: Offset = 0
    /// When its latest order was first given, or will be.
    private(set) var startedAt: WallTime
    /// Nil until an order has ended with no failures.
    private(set) var endedAt: WallTime?

    init(
        _ action: Order.Action, rows: [Item] = [], broker: SimulatedBroker, materializer: SimulatedMaterializer,
        in environment: Environment
    ) {
        self.action = action
        self.rows = rows
        self.broker = broker
        self.materializer = materializer
        self.environment = environment
        isDirect = environment.random.chance(0.5)
        startedAt = environment.now + environment.span(upToSeconds: 22)
    }

    /// Each backfill, import and `forget` of the plan.
    static func all(
        for site: SimulatedSite, broker: SimulatedBroker, materializer: SimulatedMaterializer,
        in environment: Environment
    ) -> [SimulatedCommand] {
        var actions: [Order.Action] = []
        if environment.plan.uses(.backfill) {
            let second = site.pastStories[1] + 1...site.pastStories[2] + 2
            for range in environment.random.chance(0.5) ? [site.pastRange] : [site.pastRange, second] {
                var backfill = Backfill(ids: IDRanges([range]))
                backfill.rate = environment.random.pick([nil, 5, 20])
                backfill.writesFiles = environment.random.chance(0.8) || environment.plan.needsFiles
                backfill.readsAgain = environment.random.chance(0.3)
                backfill.newest = ItemID(site.world.newest)
                actions.append(.backfill(backfill))
            }
        }
        if environment.plan.uses(.importDump) { actions.append(.importDump) }
        if let target = site.unwanted { actions.append(.forget(target)) }
        return actions.map {
            SimulatedCommand(
                $0, rows: $0 == .importDump ? site.dump : [], broker: broker, materializer: materializer,
                in: environment)
        }
    }

    var order: Order.ID? { client?.order.id }
    var backfill: Backfill? { if case .backfill(let backfill) = action { backfill } else { nil } }

    /// For when the store has been restored from a backup, which may be older than the order.
    func runAgain() {
        client = nil
        endedAt = nil
        startedAt = max(startedAt, environment.now)
    }

    func brokerWasWiped() { controlPosition = 0 }

    /// - Parameter told: The reports that the materializer has just given to the commands of its own process.
    func step(told: [OrderReport]) throws {
        guard endedAt == nil, environment.now >= startedAt else { return }
        let now = Instant(microseconds: environment.now.microseconds)
        var client = client ?? makeClient()
        for report in isDirect ? told : readReports() { try client.take(report, at: now) }
        self.client = client
        guard !client.hasEnded else {
            if client.report?.failures == 0 { endedAt = environment.now } else { runAgain() }
            return
        }
        for message in self.client?.takeMessages(at: now) ?? [] { send(message) }
    }

    private func makeClient() -> OrderClient {
        var client = OrderClient(Order(id: environment.random.number(in: 1...1 << 40), action: action))
        environment.note("order \(client.order.id) is given: \(action)\(rows.map { " \($0.summary);" }.joined())")
        for first in stride(from: 0, to: rows.count, by: Self.rowsPerChunk) {
            client.add(Array(rows[first...].prefix(Self.rowsPerChunk)), isLast: first + Self.rowsPerChunk >= rows.count)
        }
        return client
    }

    private func readReports() -> [OrderReport] {
        let records = broker.records(in: broker.control, from: controlPosition)
        controlPosition = records.last.map { $0.offset + 1 } ?? controlPosition
        return records.compactMap { record in
            if case .report(let report) = try? Control(decoding: record.value).fact { report } else { nil }
        }
    }

    private func send(_ message: OrderMessage) {
        guard !isDirect else { return materializer.hand(message) }
        guard !environment.strikes(.slowBroker, 0.1) else { return }
        switch message {
        case .order(let order): broker.append(broker.topics.record(Control(.order(order), stamp: .distantPast)))
        case .chunk(let chunk): broker.append(broker.topics.record(Snapshot(.dump(chunk))))
        }
    }
}
