import DocumentFormat
import Model
import Primitives
import Store
import ThreadmillDocuments

/// Brings a thread in line with its items: walks it, places each item, and revises its document, with events.
///
/// A thread gets its first document only when none of its items is still to come.
final class ThreadSettler {
    static let notInDump = "it is not in the dump"
    static let notRead = "it has not been read"
    static let unknownOrder = "the dump does not give the order of its replies"

    private let store: Store
    private let items: ItemCache
    private let schedule: Schedule
    private let ledger: Ledger
    private let threads: ThreadLives
    private let reviser: DocumentReviser
    private let ranks: RankRecorder
    private let events: EventQueue
    /// The live items that other threads have just taken from each thread.
    private var taken: [ItemID: [ItemID]] = [:]

    init(
        store: Store, items: ItemCache, schedule: Schedule, ledger: Ledger, threads: ThreadLives,
        reviser: DocumentReviser,
        ranks: RankRecorder, events: EventQueue
    ) {
        self.store = store
        self.items = items
        self.schedule = schedule
        self.ledger = ledger
        self.threads = threads
        self.reviser = reviser
        self.ranks = ranks
        self.events = events
    }

    /// Settles every thread that the turn has touched, and writes the rows.
    func settleTouched(in turn: Turn) throws {
        let hasSubthreads = try store.hasSubthreads()
        if hasSubthreads, turn.hasChangedItems {
            for root in try store.subthreads(of: nil) { turn.touch(root, .live) }
        }
        turn.hasChangedItems = false
        repeat {
            for (root, touch) in turn.takeTouched() {
                try settle(root, touch, in: turn)
                for subthread in hasSubthreads ? try store.subthreads(of: root) : [] { turn.touch(subthread, touch) }
            }
            try items.flush()
            turn.unplaced = [:]
        } while !turn.touched.isEmpty
    }

    /// A thread that a dump has given whole within this turn is settled in it, so that its rows are written only once.
    func touchImportedThreads(in turn: Turn) {
        for root in turn.importedStories.withoutRepeats() where isWholeAtHand(root) { turn.touch(root, Turn.Touch()) }
    }

    private func isWholeAtHand(_ root: ItemID) -> Bool {
        // Some dumps have no `kids` at all.
        guard let story = items.rowAtHand(root)?.item, !story.kids.isEmpty || story.descendants ?? 0 == 0 else {
            return false
        }
        var met: Set = [root]
        var unvisited = story.children
        while let id = unvisited.popLast() {
            guard let children = items.rowAtHand(id)?.children else { return false }
            if met.insert(id).inserted { unvisited += children }
        }
        return true
    }

    /// Settles some of the threads that an import or a migration has left. Returns whether any may remain.
    func settleUnsettled(aboutItems limit: Int, in turn: Turn) throws -> Bool {
        var room = limit
        for root in try store.unsettledThreads(after: 0, limit: limit) {
            try settle(root, Turn.Touch(), in: turn)
            for subthread in try store.subthreads(of: root) { turn.touch(subthread, Turn.Touch()) }
            room -= try 1 + (store.commentCount(of: root) ?? 0)
            if room <= 0 { break }
        }
        try items.flush()
        try settleTouched(in: turn)
        return room < limit
    }

    private func settle(_ root: ItemID, _ touch: Turn.Touch, in turn: Turn) throws {
        if let order = ledger[order: touch.order] { try threads.archive(root, for: order, in: turn) }
        turn.renderings[root] = nil
        guard let stored = try store.thread(root) else { return }

        var thread = stored
        thread.isUnsettled = false
        let rootRow = try items[root]
        let isRevised = rootRow.isHeld ? try revise(&thread, from: rootRow, touch, in: turn) : false
        if !rootRow.isHeld {
            thread.missing = rootRow.failure.map { [MissingItem(id: root.rawValue, reason: $0)] } ?? []
            try endLeaving(of: &thread, in: turn)
        }
        if thread != stored { try store.save(thread) }
        if stored.life.isFollowed || ranks.isListed(root), isRevised || thread != stored {
            turn.staleSummaries.insert(.lists)
        }
        if isRevised { try ranks.threadChanged(root, at: turn.now.wall) }
    }

    /// Returns whether its document has a new revision.
    private func revise(_ thread: inout ThreadRow, from root: ItemRow, _ touch: Turn.Touch, in turn: Turn) throws
        -> Bool
    {
        let key = DocumentKey.thread(root.id.rawValue)
        let current = try reviser.current(key, in: turn)
        let waitsToBeWhole = !thread.hasDocument || current.isBehindFile
        if waitsToBeWhole, try awaitsReads(thread, touch) { return false }

        let isStory = root.item?.isStory == true
        if !isStory { try findStory(of: &thread, from: root, touch, in: turn) }
        let source = ListedItems(
            under: isStory ? root.id : root.placement?.thread, isPlaced: thread.hasDocument || !isStory,
            isImporting: touch.isQuiet, store: store,
            items: items, threads: threads, turn: turn)
        let walk = try ThreadWalk(from: root, in: source)
        let missing = try gaps(in: walk, of: thread, touch, in: turn)
        if waitsToBeWhole, try awaitsReads(thread, touch) { return false }

        var changes = try events.changes(of: thread, touch, ledger: ledger, in: turn)
        if isStory {
            try place(walk, in: &thread, noting: &changes, touch, in: turn)
        } else {
            try sight(walk, in: &thread, noting: &changes, touch, in: turn)
        }
        thread.commentCount = walk.liveCommentCount
        thread.missing = missing
        try endLeaving(of: &thread, in: turn)

        let rendering = ThreadRendering(walk, of: thread)
        let revised = try reviser.revise(
            current, to: rendering.fingerprint, wantsFile: thread.wantsFile, isForced: changes?.set.isEmpty == false,
            in: turn)
        guard let revised else { return false }
        turn.renderings[root.id] = rendering

        if let changes { try events.post(changes.set, of: root.id, at: revised.revision) }
        // Under `--whole-site`, `--retain` counts from a thread's last change.
        if ledger.isWholeSite, !thread.life.isFollowed, !touch.isQuiet { thread.life = .resting(since: turn.time) }
        return true
    }

    /// A backfill that has reached the thread waits for the same reads, whoever scheduled them.
    private func awaitsReads(_ thread: ThreadRow, _ touch: Turn.Touch) throws -> Bool {
        guard try store.awaitsReads(thread: thread.root) else { return false }
        if let order = ledger[order: touch.order ?? thread.lastOrder] {
            try store.handOverReads(ofThread: thread.root, to: order.order.id)
        }
        return true
    }

    private func endLeaving(of thread: inout ThreadRow, in turn: Turn) throws {
        guard thread.life == .leaving,
            try !store.lacksReads(thread: thread.root, triedFewerThan: Schedule.triesOfLastRead)
        else {
            return
        }
        thread.life = .resting(since: turn.time)
    }

    /// Schedules what the walk lacks, and returns what the document is to call missing. An item that is about to be
    /// read for the first time is not.
    private func gaps(in walk: ThreadWalk, of thread: ThreadRow, _ touch: Turn.Touch, in turn: Turn) throws
        -> [MissingItem]
    {
        let earlier = Dictionary(thread.missing.map { ($0.id, $0.reason) }) { first, _ in first }
        var room = walk.estimatedBytes >= ThreadLimits.maxBytes ? 0 : ThreadLimits.maxItems - walk.stops.count
        var missing: [MissingItem] = []
        func add(_ id: ItemID, _ reason: String?) {
            if let reason { missing.append(MissingItem(id: id.rawValue, reason: reason)) }
        }
        for (id, lister) in walk.unheld {
            let row = try items[id]
            room -= 1
            guard room >= 0 else {
                add(id, ThreadLimits.reason)
                if let order = touch.order, earlier[id.rawValue] == nil { ledger.countFailure(for: order) }
                continue
            }
            let isUnsought = try touch.isQuiet && store.scheduledRead(of: id, because: .lacking) == nil
            let unexplained = isUnsought ? (lister.isImported ? Self.notInDump : Self.notRead) : nil
            add(id, row.failure ?? earlier[id.rawValue] ?? unexplained)
            // A backfill that has reached the thread answers for its holes, whoever finds them. News does not wait for it.
            var finder = touch
            if !ledger.isPostedSinceStart(id) {
                finder.order = touch.order ?? ledger[order: thread.lastOrder]?.order.id
            }
            guard !finder.isQuiet, threads.isWorthFetching(row, finder) else { continue }
            try schedule.fetch(id, reach: .replies, for: thread.root, finder, in: turn)
        }
        for row in walk.unordered where row.failure == nil {
            add(row.id, Self.unknownOrder)
            guard !touch.isQuiet, try store.scheduledRead(of: row.id, because: .lacking) == nil else { continue }
            try schedule.reread(row.id, because: .lacking, order: touch.isLive ? nil : touch.order, in: turn)
        }
        for row in walk.failed { add(row.id, row.failure) }

        return missing
    }

    // MARK: A story's thread

    private func place(
        _ walk: ThreadWalk, in thread: inout ThreadRow, noting changes: inout ChangeFilter?, _ touch: Turn.Touch,
        in turn: Turn
    ) throws {
        let root = thread.root
        let heading = Digest(of: [walk.root.item?.title, walk.root.item?.url].map { $0 ?? "" }.joined(separator: "\n"))
        let isRetitled = thread.heading != heading.fingerprint
        thread.heading = heading.fingerprint
        thread.story = nil
        thread.sightings = nil
        if thread.commentCount != walk.liveCommentCount { items.republish(walk.root) }

        for stop in walk.stops {
            let row = stop.row
            if isRetitled { items.republish(row) }
            let placement = Placement(
                thread: root, parent: stop.lister?.id, depth: stop.depth, parentBy: stop.lister?.author)
            guard row.placement != placement || row.replaced != nil, let item = row.item else { continue }
            var before: Sighting?
            if let old = row.placement, old.thread == root {
                before = Sighting(row.replaced ?? item, parent: old.parent, depth: old.depth)
            } else {
                try welcome(row, touch, in: turn)
                try answerForBackfills(of: row, joining: &thread, in: turn)
                if row.isImported, thread.life.isFollowed {
                    try schedule.reread(row.id, because: .doubted, in: turn)
                }
            }
            changes?.note(row, at: stop, before: before)
            items.place(row, at: placement)
        }
        for option in walk.options {
            items.place(option, at: Placement(thread: root, parent: root, depth: nil, parentBy: nil))
        }
        for id in taken.removeValue(forKey: root) ?? [] where !walk.reaches(id) { changes?.noteDeparture(of: id) }
        guard thread.hasDocument else { return }
        try release(store.members(of: root).filter { !walk.reaches($0) }, from: root, noting: &changes, touch, in: turn)
    }

    /// For an item that is joining the thread.
    private func welcome(_ row: ItemRow, _ touch: Turn.Touch, in turn: Turn) throws {
        if let old = row.placement {
            if wasShown(row) { taken[old.thread, default: []].append(row.id) }
            // The thread that loses it is no backfill's, but must tell of the loss.
            turn.touch(old.thread, Turn.Touch(isLive: !touch.isQuiet))
        }
        guard let item = row.item, !(row.isImported && touch.isQuiet) else { return }
        let unlisted = try threads.unlistedReplies(to: item, in: turn).filter {
            try !(row.isImported || touch.isQuiet) || !threads.needsNoListing(items[$0])
        }
        if !unlisted.isEmpty { try threads.askForListing(by: row, touch.isQuiet ? .live : touch, in: turn) }
    }

    /// Whoever has brought an item, the backfills that have it in their ranges answer for its thread.
    private func answerForBackfills(of row: ItemRow, joining thread: inout ThreadRow, in turn: Turn) throws {
        let backfills = ledger.backfills(including: row.id)
        if backfills.contains(where: { $0.backfill?.writesFiles == true }) { thread.wantsFile = true }
        if let order = backfills.last?.order.id, order != thread.lastOrder {
            turn.touch(thread.root, Turn.Touch(order: order))
        }
        // It was not in the thread when that backfill chose what to read again.
        guard let order = ledger[order: thread.lastOrder], row.readAt < order.stamp,
            order.backfill?.readsAgain == true || (row.isImported && row.id == thread.root)
        else { return }
        try schedule.reread(row.id, because: .lacking, order: order.order.id, in: turn)
    }

    /// Takes items out of the thread. They stay held, and look for the thread that they have moved to.
    private func release(
        _ ids: [ItemID], from root: ItemID, noting changes: inout ChangeFilter?, _ touch: Turn.Touch, in turn: Turn
    ) throws {
        let rows = try ids.map { try items[$0] }.filter { $0.placement?.thread == root }
        // A new reply may have been placed by a dump's row of its parent, before the site listed it.
        let moved = rows.filter { $0.container != $0.placement?.parent || ledger.isRecent($0.id) }
        for row in rows {
            if wasShown(row) { changes?.noteDeparture(of: row.id) }
            items.place(row, at: nil)
        }
        for row in moved { try threads.seekPlace(for: row, touch, in: turn) }
    }

    private func wasShown(_ row: ItemRow) -> Bool {
        (row.replaced?.isLive ?? row.isLive) && row.placement?.isOption == false
    }

    // MARK: A thread whose root is a comment

    /// Its items are placed under their story, so what it last showed is kept with it.
    private func sight(
        _ walk: ThreadWalk, in thread: inout ThreadRow, noting changes: inout ChangeFilter?, _ touch: Turn.Touch,
        in turn: Turn
    ) throws {
        // Moderators can make a story a comment.
        if thread.hasDocument, thread.sightings == nil {
            try release(store.members(of: thread.root), from: thread.root, noting: &changes, touch, in: turn)
        }
        let before = Dictionary((thread.sightings ?? []).map { ($0.id, $0) }) { first, _ in first }
        for stop in walk.stops { changes?.note(stop.row, at: stop, before: before[stop.row.id]) }
        for gone in thread.sightings ?? [] where gone.isLive && !walk.reaches(gone.id) {
            changes?.noteDeparture(of: gone.id)
        }
        thread.sightings = walk.stops.compactMap { stop in
            stop.row.item.map { Sighting($0, parent: stop.lister?.id, depth: stop.depth) }
        }
    }

    /// Climbs as far as the held items go. The story is followed for as long as the comment is.
    private func findStory(of thread: inout ThreadRow, from root: ItemRow, _ touch: Turn.Touch, in turn: Turn) throws {
        var visited: Set = [root.id]
        var top = root
        while let parent = top.container, visited.insert(parent).inserted {
            top = try items[parent]
            if !top.isHeld { try threads.seekAncestor(parent, for: root.id, touch, in: turn) }
            guard top.isHeld else { break }
        }
        let story = top.item?.isStory == true ? top.id : nil
        if let story, story != thread.story, thread.life == .followed {
            try threads.follow(story, isBeingCrawled: false, in: turn)
        }
        thread.story = story
    }
}
