import Messages
import Support

/// The threads that are followed, and when each is next read whole. The sweep finds what no notice told of.
struct SweepSchedule: Sendable {
    private let interval: Duration
    private var due: [ItemID: Moment] = [:]
    private var phase = 0.0
    private(set) var nextDue = Moment.distantFuture
    /// The newest item on the site, against which a story's ID shows its age.
    var newest: ItemID?

    init(interval: Duration) { self.interval = interval }

    var roots: [ItemID] { due.keys.sorted() }

    func follows(_ root: ItemID) -> Bool { due[root] != nil }

    /// Returns those of the threads that are new, and so need reading now.
    mutating func join(_ roots: [ItemID], at now: Moment) -> [ItemID] {
        roots.filter { root in
            guard due[root] == nil else { return false }
            // Steps of the golden ratio spread any number of threads evenly, however they arrive.
            phase = (phase + 0.618_033_988_75).truncatingRemainder(dividingBy: 1)
            schedule(root, at: now + period(of: root) * (0.1 + 0.9 * phase))
            return true
        }
    }

    /// Stops following every other thread, and returns those.
    mutating func keep(only roots: Set<ItemID>) -> [ItemID] {
        let left = due.keys.filter { !roots.contains($0) }.sorted()
        for root in left { due[root] = nil }
        return left
    }

    mutating func takeDue(at now: Moment) -> [ItemID] {
        guard now >= nextDue else { return [] }
        let taken = due.filter { $0.value <= now }.sorted { $0.key < $1.key }
        nextDue = due.values.filter { $0 > now }.min() ?? .distantFuture
        for (root, time) in taken {
            // Whole periods are skipped, so that after a long pause the threads are still spread out.
            let period = period(of: root)
            schedule(root, at: time + period * (1 + Int((now - time) / period)))
        }
        return taken.map(\.key)
    }

    private mutating func schedule(_ root: ItemID, at time: Moment) {
        due[root] = time
        nextDue = min(nextDue, time)
    }

    /// Young threads change most. The site gains about 500 items an hour.
    private func period(of root: ItemID) -> Duration {
        switch newest.map({ ($0.rawValue - root.rawValue) / 500 }) ?? .max {
        case ..<2: interval / 5
        case ..<12: interval / 2
        default: interval * 0.9  // The read itself must also fall within the interval.
        }
    }
}
