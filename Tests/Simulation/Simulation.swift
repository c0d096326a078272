import Model
import Primitives

/// The real workers over a simulated broker, clocks, disk and site: a storm of faults, then calm, then an audit.
///
/// Everything follows from the seed, so a seed that fails does so every time.
package final class Simulation {
    package struct Shortfall: Error, CustomStringConvertible {
        package let description: String
    }

    /// A way for the pipeline to stop doing its job with no worker exiting.
    private enum Stall: CaseIterable {
        case stoppedProducer, frozenFetchers, frozenBroker, unreadableItems, siteDown
    }

    private static let tick = Duration.milliseconds(100)
    private static let stormTicks = 250
    /// Longer than the five minutes after which a snapshot that the broker refused is made again.
    private static let maxCalm = Duration.seconds(420)
    /// A stall must show within this.
    private static let maxDenial = Duration.seconds(30)

    private let environment: Environment
    private let broker: SimulatedBroker
    private let site: SimulatedSite
    private let stack: SimulatedStack
    private let commands: [SimulatedCommand]
    private var auditedOrders = Set<Order.ID>()

    private var plan: Plan { environment.plan }

    package init(seed: UInt64) throws {
        environment = Environment(seed: seed)
        broker = SimulatedBroker(in: environment)
        site = SimulatedSite(seed: seed, in: environment)
        stack = try SimulatedStack(broker: broker, site: site, in: environment)
        commands = SimulatedCommand.all(for: site, broker: broker, materializer: stack.materializer, in: environment)
    }

    /// - Returns: A digest of every record that was published, to show that a seed always gives the same run.
    @discardableResult package func run() throws -> Digest {
        do { try runAndAudit() } catch {
            throw Shortfall(description: "\(error), at \(environment.now - Environment.start) (\(plan))")
        }
        return Digest(of: broker.history.flatMap { $0.value ?? [] })
    }

    private func runAndAudit() throws {
        for tick in 0..<Self.stormTicks {
            try strike()
            if !plan.isSinglePass { site.change() }
            if tick == Self.stormTicks / 2, plan.uses(.requests) {
                broker.append(
                    ProducerRecord(topic: broker.topics[.requests], key: nil, value: "hn:\(site.unlisted)".bytes))
            }
            try step()
        }
        environment.isStormy = false
        if !plan.isSinglePass { site.postOnceItIsWell() }
        if let flaw = try calmDown() ?? flawAfterRestart() ?? audit().flawInHistory() ?? flawInHealth() {
            throw Shortfall(description: flaw)
        }
    }

    /// For finding out why a seed fails: what has happened and every record that has been published, in order, and then
    /// the open work.
    package var history: [String] {
        let records = zip(broker.times, broker.history).filter { $1.key != Heartbeat.recordKey }.map {
            ($0, $1.summary)
        }
        return (environment.notes + records).sorted { $0.0 < $1.0 }.map { "\($0 - Environment.start) \($1)" }
            + stack.materializer.openWork
    }

    private func step(for span: Duration = tick) throws {
        for _ in 0..<Int(span / Self.tick) {
            environment.now = environment.now + Self.tick
            site.advance()
            try stack.step()
            let reports = stack.materializer.takeReports()
            for report in reports where report.state == .done {
                environment.note("order \(report.order) is done, with \(report.failures) failures")
                try auditEnding(report)
            }
            for command in commands { try command.step(told: reports) }
        }
    }

    private func audit() throws -> Audit {
        try Audit(plan: plan, site: site, broker: broker, materializer: stack.materializer, commands: commands)
    }

    private func auditEnding(_ report: OrderReport) throws {
        guard let command = commands.first(where: { $0.order == report.order }),
            auditedOrders.insert(report.order).inserted
        else { return }
        if case .forget = command.action { stack.materializer.noteForgotten(site.unwantedIDs) }
        if let flaw = try audit().flaw(inEnding: command, with: report) { throw Shortfall(description: flaw) }
    }

    /// It must become right, and then stay right once the last frozen worker has had its say.
    private func calmDown() throws -> String? {
        let deadline = environment.now + Self.maxCalm
        var rightSince: WallTime?
        var flaw: String? = "the site is never polled"
        while environment.now < deadline {
            try step(for: .seconds(3))
            guard !site.isChanging else { continue }
            flaw =
                try audit().flawInOutput()
                ?? (plan.isSinglePass ? nil : stack.stall.map { "it is well, but says: \($0)" })
            rightSince = flaw == nil ? rightSince ?? environment.now : nil
            if let rightSince, environment.now - rightSince >= .seconds(6) { break }
        }
        return flaw
    }

    /// A producer that starts over must find what it needs, although the broker has dropped all older records.
    private func flawAfterRestart() throws -> String? {
        guard plan.has(.droppedRecords) else { return nil }
        try step(for: .seconds(45))
        stack.killProducer(for: .seconds(1))
        site.addComment(under: site.world.top[0])
        return try calmDown()
    }

    /// Stalls one run in three. Then `status.json` must have a problem, and the stack must not be ready.
    private func flawInHealth() throws -> String? {
        guard !plan.isSinglePass, environment.random.chance(0.33) else { return nil }
        let stall = environment.random.pick(Stall.allCases)
        switch stall {
        case .stoppedProducer: stack.killProducer(for: .days(1))
        case .frozenFetchers: for fetcher in stack.fetchers { stack.freeze(fetcher, for: .days(1)) }
        case .frozenBroker: broker.isFrozen = true
        case .siteDown: site.downUntil = .distantFuture
        case .unreadableItems:
            site.nullUntil = .distantFuture
            for story in site.world.top { site.announce(story) }
        }
        try step(for: Self.maxDenial)
        let isSaid = Audit.problems(in: stack.materializer.files, at: stack.materializer.clock.now.wall)
        return isSaid && stack.materializer.stall != nil ? nil : "it says that all is well with \(stall)"
    }

    private func strike() throws {
        let now = environment.now
        if environment.strikes(.crashes, 0.01), stack.fetchers.count < 4 { stack.addFetcher() }
        if environment.strikes(.crashes, 0.02) { stack.replace(environment.random.pick(stack.fetchers)) }
        if environment.strikes(.crashes, 0.01) { stack.materializer.crash() }
        if environment.strikes(.freezes, 0.02) {
            stack.freeze(environment.random.pick(stack.fetchers), for: environment.span(upToSeconds: 8))
        }
        if environment.strikes(.damagedFiles, 0.02) { stack.materializer.damageAFile() }
        if environment.strikes(.outages, 0.005) {
            site.downUntil = now + environment.span(upToSeconds: plan.isSinglePass ? 5 : 45)
        }
        if environment.strikes(.nulls, 0.005) {
            site.nullUntil = now + environment.span(upToSeconds: plan.isSinglePass ? 5 : 45)
        }
        if environment.strikes(.junk, 0.02) {
            let topics = Topic.inputs.filter { $0 != .postJobs && ($0 != .requests || !plan.isSinglePass) }
            broker.addJunk(to: environment.random.pick(broker.topics.all(topics)))
        }
        if environment.strikes(.wrongClocks, 0.02) {
            let clocks = stack.fetchers.map(\.clock) + [stack.producerClock, stack.materializer.clock]
            environment.random.pick(clocks).setWrongly()
        }
        guard !plan.isSinglePass else { return }
        if environment.strikes(.freezes, 0.003) {
            stack.producer?.frozenUntil = now + environment.span(upToSeconds: 40)
        }
        if environment.strikes(.wipes, 0.005) {
            stack.wipeBroker()
            site.announcements.forgetServed()
            for command in commands { command.brokerWasWiped() }
        }
        if environment.strikes(.restores, 0.015), try stack.materializer.backUpOrRestore() {
            site.announcements.forgetServed()
            for command in commands { command.runAgain() }
        }
        if environment.strikes(.droppedRecords, 0.02) {
            broker.drop(allBut: 1, of: environment.random.pick(broker.topics.all(.snapshots)))
            site.announcements.forgetServed()
        }
        if environment.strikes(.droppedRecords, 0.005) { stack.killProducer(for: .seconds(1)) }
        if environment.strikes(.longLag, 0.005) {
            // Snapshots pile up, and then hours pass before they are read.
            stack.materializer.downUntil = now + .hours(2)
            try step(for: .seconds(3))
            environment.now = now + .hours(2)
            site.forgetPast()
        }
    }
}
