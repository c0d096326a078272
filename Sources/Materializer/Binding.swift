import Kafka
import Messages
import Support

/// Works out whether the broker is the one that the store last used, and starts afresh with it if not.
///
/// A cluster's ID does not show that it was wiped, so a random mark is kept on both sides.
struct Binding {
    let isNew: Bool
    let hadBroker: Bool
    /// For the control topic. The mark is last, so that whoever sees it has seen the rest.
    private(set) var announcements: [Control] = []

    init(store: Store, topics: Topics, settings: MaterializerSettings, log: [Received], freshMark: Int, now: Moment)
        throws
    {
        var (found, receipts): (Mark?, Set<Subject>) = (nil, [])
        for record in log {
            do {
                let fact = try Control(decoding: record.value).fact
                if case .mark(let mark) = fact { found = mark }
                if case .receipt(let subject, _) = fact { receipts.insert(subject) }
            } catch WireError.newer where record.key == "mark".bytes {
                throw Failure(
                    .passing, cause: "A newer release has used \(topics[.control]).", remedy: "Upgrade this worker.")
            } catch {
                continue  // Dealt with when it is read in its turn.
            }
        }
        if let objection = found?.objection(to: topics, isDemo: settings.isDemo) { throw objection }
        let stored = try store.number(named: "mark")
        (isNew, hadBroker) = (stored == nil || stored != found?.id, stored != nil)

        for control in try store.controls() {
            if case .receipt(let subject, _) = control.fact { receipts.remove(subject) } else if !isNew { continue }
            announcements.append(control)
        }
        // These tell of pictures that some other store held.
        announcements += receipts.sorted().map { Control(.receipt($0, Receipt()), stamp: .distantPast) }
        announcements.append(Control(.followedThreads(try store.followedThreads()), stamp: now))
        announcements.append(Control(.heldComics(try store.heldComics()), stamp: now))

        let partitions = Dictionary(
            uniqueKeysWithValues: Topic.allCases.map { ($0.rawValue, topics.partitions(of: $0)) })
        let mark = Mark(id: isNew ? freshMark : stored ?? freshMark, isDemo: settings.isDemo, partitions: partitions)
        // Stated at every start, since the embedded broker drops old records rather than compacting.
        announcements.append(Control(.mark(mark), stamp: now))
        try store.transaction { [isNew] in
            let control = TopicPartition(topics[.control], 0)
            guard isNew else {
                let end = (log.last?.offset ?? -1) + 1
                if try store.offsets()[control, default: 0] > end { try store.save(offsets: [control: end]) }
                return
            }
            try store.forgetOffsets()
            try store.setNumber(mark.id, named: "mark")
            if settings.refillsBroker { try store.postEveryDocument() }
        }
    }
}
