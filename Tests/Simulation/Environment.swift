import Primitives

/// Thrown by a simulated port to end its worker then and there.
struct Crash: Error {}

/// The true time, the dice and the plan, which every part of a run shares.
final class Environment {
    static let start = WallTime(microseconds: 1_800_000_000_000_000)

    let plan: Plan
    var random: SeededRandom
    var now = start
    /// While this is on, the plan's faults may strike.
    var isStormy = true
    /// What no record shows, for finding out why a seed fails.
    private(set) var notes: [(WallTime, String)] = []

    init(seed: UInt64) {
        random = SeededRandom(seed: seed)
        plan = Plan(seed: seed, random: &random)
    }

    func strikes(_ fault: Plan.Fault, _ probability: Double) -> Bool {
        let strikes = isStormy && plan.has(fault) && random.chance(probability)
        if strikes { note("fault \(fault)") }
        return strikes
    }

    func note(_ event: String) { notes.append((now, event)) }

    func span(upToSeconds seconds: Int) -> Duration { .milliseconds(random.number(in: 100...seconds * 1000)) }
}

/// One host's two clocks.
final class HostClock {
    private let environment: Environment
    private let bootedAt: WallTime
    private var error = Duration.zero

    init(in environment: Environment) {
        self.environment = environment
        bootedAt = Environment.start - .days(environment.random.number(in: 1...100))
        if environment.strikes(.wrongClocks, 0.7) { setWrongly() }
    }

    var now: Now {
        Now(instant: Instant(microseconds: (environment.now - bootedAt).microseconds), wall: environment.now + error)
    }

    func setWrongly() { error = .seconds(environment.random.pick([-10_800, -3600, -30, -3, 3, 30, 10_800])) }
}
