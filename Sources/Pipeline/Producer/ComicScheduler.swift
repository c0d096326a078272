import Messages
import Support

/// Asks for the comics that are wanted and not held, and again, ever more rarely, for those that never arrive.
struct ComicScheduler: Sendable {
    static let maxWait = Duration.hours(6)

    private let selection: ProducerSettings.Comics
    private let firstWait: Duration
    private var asked: [ComicID: (again: Instant, wait: Duration)] = [:]
    var latest: ComicID?
    var held = Set<ComicID>()

    init(selection: ProducerSettings.Comics, firstWait: Duration) {
        self.selection = selection
        self.firstWait = firstWait
    }

    /// Requested comics first, then the newest.
    mutating func takeDue(requested: [ComicID], at now: Instant) -> [ComicID] {
        let wanted = (requested + selected).filter { $0.exists && !held.contains($0) }.withoutRepeats()
        let stillWanted = Set(wanted)
        asked = asked.filter { stillWanted.contains($0.key) }
        return wanted.filter { id in
            guard asked[id].map({ $0.again <= now }) ?? true else { return false }
            let wait = asked[id].map { min($0.wait * 2, Self.maxWait) } ?? firstWait
            asked[id] = (now + wait, wait)
            return true
        }
    }

    /// For when jobs may have been lost.
    mutating func reissueAll() { asked = [:] }

    private var selected: [ComicID] {
        let all = stride(from: latest?.rawValue ?? 0, to: 0, by: -1).lazy.compactMap(ComicID.init).filter(\.exists)
        switch selection {
        case .none: return []
        case .all: return Array(all)
        case .latest(let count): return Array(all.prefix(count))
        }
    }
}
