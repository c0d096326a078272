import Demo
import HTTP
import JSON
import Model
import Primitives

/// The made-up site. It changes in each of the ways that the real one is known to, and answers as badly.
final class SimulatedSite {
    /// A stale reply is at most this old.
    static let maxStaleness = 3
    private static let commenters = ["ann", "bob", "cyd", "dee", "eve"]

    private let environment: Environment
    var world: DemoWorld
    var downUntil = WallTime.distantPast
    var nullUntil = WallTime.distantPast
    var announcements: Announcements
    private var changedAt: [Int: WallTime] = [:]
    /// Whether any item has been null or broken while the others answered.
    private(set) var hasWithheldItems = false
    /// Items that answer null for now, and those that answer 503.
    private var hidden = Set<Int>()
    private var broken = Set<Int>()
    private var later: [(due: WallTime, change: (SimulatedSite) -> Void)] = []
    /// The items as they were in each of the last seconds, oldest first.
    private var past: [[Int: DemoWorld.Item]] = []

    /// A story on no list, for another service to ask for.
    let unlisted: Int
    /// Threads that no list has had, and the range of a backfill. The range cuts through two of them.
    private(set) var pastStories: [Int] = []
    let pastRange: ClosedRange<Int>
    /// Some threads as they were a while before the run, with rows and `kids` left out as the public dumps do.
    private(set) var dump: [Item] = []
    private(set) var dumpedStories: [Int] = []
    /// The stories to which a comment has moved from a backfill's range or threads. The backfill follows it there.
    private(set) var adoptiveStories: [Int] = []
    /// What the plan's `forget` names, and the comments that it covers.
    private(set) var unwanted: Forgotten?
    private(set) var unwantedIDs = Set<Int>()
    /// The first ID that is posted during the run.
    private(set) var firstPostedID = 0
    /// The stories that are posted to although no list has them. Only `--whole-site` finds those.
    private var obscure: [Int] = []
    /// For each story that has left the list, the comments that its file must have if it says that it is complete.
    private(set) var departed: [Int: Set<Int>] = [:]
    private var moved = Set<Int>()
    /// The most whole reads that a pipeline with no faults needs for what has happened.
    private(set) var wholeReadsNeeded = 0

    init(seed: UInt64, in environment: Environment) {
        self.environment = environment
        world = DemoWorld(seed: seed, time: (Environment.start - .minutes(10)).unixSeconds)
        announcements = Announcements(lifetime: environment.plan.announcementLifetime)
        unlisted = world.addStory(comments: 3)
        for _ in 0..<3 { pastStories.append(world.addStory(comments: environment.random.number(in: 2...6))) }
        for story in pastStories { world.addComment(under: environment.random.pick(world.subtree(story))) }
        pastRange = pastStories[0] + 2...pastStories[2] + 1
        for _ in 0..<2 { obscure.append(world.addStory(comments: environment.random.number(in: 0...8))) }
        world.top = []
        for _ in 0..<environment.random.number(in: 2...5) {
            world.addStory(comments: environment.random.number(in: 0...10))
        }
        world.comics = 2
        for id in DemoWorld.firstID...world.newest { sign(id) }
        if environment.plan.uses(.importDump) { makeDump() }
        if environment.plan.uses(.forget) { chooseUnwanted() }
        firstPostedID = world.newest + 1
        wholeReadsNeeded = world.top.count + 1
    }

    /// Lets the site's clock catch up, and makes the changes that were put off until now.
    func advance() {
        if world.time != environment.now.unixSeconds, environment.plan.has(.staleReplies) {
            past = past.suffix(Self.maxStaleness - 1) + [world.items]
        }
        world.time = environment.now.unixSeconds
        let due = later.filter { $0.due <= environment.now }
        later.removeAll { $0.due <= environment.now }
        for (_, change) in due { change(self) }
    }

    /// The real site never stands still, and IDs that were missed are caught up on only once a later one has been read.
    func postOnceItIsWell() {
        later.append((max(downUntil, nullUntil, environment.now) + .seconds(3), { $0.addObscureStory(comments: 0) }))
    }

    /// After a leap of the clock, no reply is from before it.
    func forgetPast() { past = [] }

    var isChanging: Bool { !later.isEmpty || announcements.hasNews(at: environment.now) }

    /// A reply to a comment that has just been moved may be seen in the old thread first, so it counts too.
    func wasMoved(_ id: Int) -> Bool {
        sequence(first: id) { self.world.items[$0]?.parent }.contains(where: moved.contains)
    }

    /// Whether even a stale reply since then shows the item as it is now.
    func hasStoodStill(_ id: Int, since time: WallTime) -> Bool {
        id < firstPostedID && changedAt[id] ?? .distantPast < time - .seconds(Self.maxStaleness + 1)
    }

    @discardableResult func addComment(under parent: Int) -> Int {
        let id = world.addComment(under: parent)
        environment.note("site posts \(id) under \(parent)")
        sign(id)
        return id
    }

    func announce(_ id: Int, isSilent: Bool = false) {
        environment.note("site \(isSilent ? "changes" : "announces") \(id)")
        changedAt[id] = environment.now
        announcements.add(id, isSilent: isSilent, at: environment.now)
    }

    func change() {
        guard environment.random.chance(0.2) else { return }
        let isObscure = environment.random.chance(0.5)
        let story = environment.random.pick(isObscure ? obscure + pastStories + departed.keys.sorted() : world.top)
        let target = environment.random.pick(world.subtree(story))
        let isSilent = environment.strikes(.silentChanges, 0.3)
        func announce(_ ids: Int...) { for id in ids { self.announce(id, isSilent: isSilent) } }
        switch environment.random.number(in: 1...15) {
        case 1...2: addComment(under: target)  // Only `maxitem` tells of it.
        case 3:
            let kid = addComment(under: target)
            world.items[target]?.kids.removeAll { $0 == kid }
            soon { $0.world.items[target]?.kids.append(kid) }
        case 4:
            let kid = addComment(under: target)
            let text = world.items[kid]?.text
            world.items[kid]?.text = "[delayed]"
            soon { $0.world.items[kid]?.text? = text ?? "" }
        case 5:
            let kid = addComment(under: target)
            hidden.insert(kid)
            hasWithheldItems = true
            wholeReadsNeeded += 1
            soon { $0.hidden.remove(kid) }
        case 6 where target != story:
            world.delete(target)
            announce(target)
        case 7 where target != story && world.items[target]?.text != "[delayed]":
            world.items[target]?.text? += " Edited."
            announce(target)
        case 8:
            world.items[target]?.kids.reverse()
            announce(target)
        case 9 where target != story:
            let home = environment.random.pick(world.top)
            guard let parent = world.items[target]?.parent, parent != home else { return }
            move(target, from: parent, to: home)
            announce(target, parent, home)
        case 10 where isObscure:
            addObscureStory(comments: environment.random.number(in: 0...2))
        case 10: replace(story)
        case 11 where target != story:
            let home = environment.random.pick(world.subtree(story).filter { !world.subtree(target).contains($0) })
            guard let parent = world.items[target]?.parent, parent != home else { return }
            move(target, from: parent, to: home)
            announce(target, parent, home)
        default:
            world.items[story]?.score? += 1
            announce(story)
        }
    }

    func answer(_ request: HTTPRequest) -> HTTPResult {
        guard environment.now >= downUntil else { return .failure(.unreachable("down")) }
        let null = HTTPResult.success(HTTPResponse(body: "null".bytes))
        if environment.strikes(.badReplies, 0.05) {
            return environment.random.pick([
                .failure(.broken("reset")), .success(HTTPResponse(status: 503)), null,
                .success(HTTPResponse(body: "<html>Sign in".bytes)),
                .success(HTTPResponse(status: 429, retryAfter: .seconds(1))),
            ])
        }
        let target = (request.url.removingPrefix(DemoWorld.origin) ?? "").split(separator: "?")
        let asked = Request(path: String(target[0]), query: ["query": DemoFeeds.search])
        if asked.path == ["v0", "updates.json"] {
            let ids = announcements.serve(at: environment.now).map { JSONValue($0) }
            return .success(HTTPResponse(body: JSONValue.fields(["items": .array(ids)]).jsonBytes))
        }
        var source = world
        if asked.path.starts(with: ["v0", "item"]), let id = asked.path.last.flatMap({ Int($0.dropLast(5)) }) {
            if hidden.contains(id) || environment.now < nullUntil { return null }
            if broken.contains(id) { return .success(HTTPResponse(status: 503)) }
            if !past.isEmpty, environment.strikes(.staleReplies, 0.15) { source.items = environment.random.pick(past) }
        }
        // Drawing a real picture would take longer than the rest of the run.
        if asked.path.last?.hasSuffix(".png") == true { return .success(HTTPResponse(body: "GIF89a".bytes)) }
        if request.headers.contains("If-None-Match: 1") { return .success(HTTPResponse(status: 304)) }
        let response = source.respond(to: asked)
        guard case .bytes(let body) = response.body else { return .failure(.broken("a stream")) }
        var reply = HTTPResponse(status: response.status, body: body)
        reply.entityTag = "1"
        return .success(reply)
    }

    private func addStory(comments: Int, ageSeconds: Int? = nil) -> Int {
        let story = world.addStory(comments: comments, ageSeconds: ageSeconds)
        for id in story...world.newest { sign(id) }
        return story
    }

    private func addObscureStory(comments: Int) {
        obscure.append(addStory(comments: comments, ageSeconds: 0))
        world.top.removeLast()
    }

    /// Gives a comment one of a few authors, and a text of its own that the search may find.
    private func sign(_ id: Int) {
        guard world.items[id]?.parent != nil, world.items[id]?.isDeleted == false else { return }
        let author = environment.random.pick(Self.commenters)
        world.items[id]?.by = author
        world.items[id]?.text = Signature.text(for: id) + (environment.random.chance(0.1) ? " \(DemoFeeds.search)" : "")
        if unwanted == .user(author) { unwantedIDs.insert(id) }
    }

    private func chooseUnwanted() {
        let comments = world.items.filter { $0.value.parent != nil && !$0.value.isDeleted }.keys.sorted()
        let comment = environment.random.pick(comments)
        guard environment.random.chance(0.5), let author = world.items[comment]?.by else {
            unwanted = ItemID(comment).map(Forgotten.item)
            unwantedIDs = [comment]
            return
        }
        unwanted = .user(author)
        unwantedIDs = Set(comments.filter { world.items[$0]?.by == author })
    }

    /// Takes the dump, and then changes its threads, so that it is stale.
    private func makeDump() {
        dumpedStories = [pastStories[0], pastStories[1], obscure[0], world.top[0]]
        let ids = dumpedStories.flatMap(world.subtree)
        let hasKids = environment.random.chance(0.6)
        for id in ids where dumpedStories.contains(id) || environment.random.chance(0.9) {
            guard let real = world.items[id], var row = ItemID(id).map(Item.init) else { continue }
            row.type = real.type
            row.by = real.by
            row.unixTime = real.time
            row.parent = real.parent.flatMap(ItemID.init)
            row.kids = hasKids ? real.kids.compactMap(ItemID.init) : []
            row.title = real.title
            row.url = real.url
            row.text = real.text
            row.score = real.score
            row.isDeleted = real.isDeleted
            dump.insert(row, at: environment.random.number(in: 0...dump.count))
        }
        for id in ids {
            world.items[id]?.score? += 5
            switch environment.random.number(in: 1...8) {
            case 1 where !dumpedStories.contains(id): world.delete(id)
            case 2: world.items[id]?.text? += " Edited."
            case 3: addComment(under: id)
            default: break
            }
        }
    }

    private func move(_ comment: Int, from parent: Int, to home: Int) {
        moved.formUnion(world.subtree(comment))
        // The import then has rows of the new thread too.
        let isDumped = dump.contains { world.subtree(comment).contains($0.id.rawValue) }
        if isDumped, !dumpedStories.contains(world.root(of: home)) { dumpedStories.append(world.root(of: home)) }
        let isFromPast = (pastStories + adoptiveStories).contains(world.root(of: parent))
        if isFromPast || world.subtree(comment).contains(where: { $0 <= pastRange.upperBound + 1 }) {
            adoptiveStories.append(world.root(of: home))
        }
        world.items[parent]?.kids.removeAll { $0 == comment }
        world.items[comment]?.parent = home
        world.items[home]?.kids.append(comment)
        wholeReadsNeeded += 1
    }

    private func replace(_ story: Int) {
        defer { _ = addStory(comments: 2) }
        wholeReadsNeeded += 1
        guard world.top.count > 3 else { return }
        if environment.strikes(.failedLastReads, 0.8) {
            addComment(under: story)
            broken.insert(story)
            hasWithheldItems = true
            soon { $0.broken.remove(story) }
        }
        world.top.removeAll { $0 == story }
        var old = world
        old.items = past.first ?? world.items
        // A story that comes back may leave again before any poll has seen it, so only its first leaving counts.
        departed[story] =
            departed[story]
            ?? Set(world.subtree(story).dropFirst()).intersection(old.subtree(story)).filter {
                [world, old].allSatisfy { [id = $0] in $0.items[id]?.text.map { $0 != "[delayed]" } ?? false }
            }
        wholeReadsNeeded += 1
        guard environment.random.chance(0.3) else { return }
        wholeReadsNeeded += 1
        soon { $0.world.top.append(story) }
    }

    private func soon(_ change: @escaping (SimulatedSite) -> Void) {
        later.append((environment.now + environment.span(upToSeconds: 9), change))
    }
}
