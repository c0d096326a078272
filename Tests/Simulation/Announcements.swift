import Primitives

/// The site's `updates.json`, and its account of which changes it has really told of.
struct Announcements {
    /// The producer counts on the site to list a change for at least 20 s, as it does for about 30.
    private static let leastLifetime = Duration.seconds(22)

    /// How long a change stays in `updates.json` once a poll has had it.
    let lifetime: Duration
    private var announcedAt: [Int: WallTime] = [:]
    /// The items whose last change was announced, but has been in no reply yet.
    private var waiting = Set<Int>()
    /// The items whose last change was not announced.
    private var silent = Set<Int>()

    init(lifetime: Duration) { self.lifetime = lifetime }

    /// The items whose last change has been in no reply. Only a sweep or a backfill can find those.
    var unsaid: Set<Int> { silent.union(waiting) }

    mutating func add(_ id: Int, isSilent: Bool, at now: WallTime) {
        guard !isSilent else {
            silent.insert(id)
            return
        }
        silent.remove(id)
        waiting.insert(id)
        announcedAt[id] = now
    }

    /// For when the broker or the store has lost what polls were told. It counts as unsaid until another poll has it.
    mutating func forgetServed() { waiting.formUnion(announcedAt.keys) }

    /// What a poll gets now.
    mutating func serve(at now: WallTime) -> [Int] {
        let listed = announcedAt.keys.filter { isListed($0, at: now) }
        waiting.subtract(listed)
        return listed.sorted()
    }

    /// Whether the next poll would tell of a change for the first time.
    func hasNews(at now: WallTime) -> Bool { waiting.contains { isListed($0, at: now) } }

    func wasAnnounced(_ id: Int, after time: WallTime) -> Bool { announcedAt[id].map { $0 > time } == true }

    private func isListed(_ id: Int, at now: WallTime) -> Bool {
        wasAnnounced(id, after: now - (waiting.contains(id) ? max(lifetime, Self.leastLifetime) : lifetime))
    }
}
