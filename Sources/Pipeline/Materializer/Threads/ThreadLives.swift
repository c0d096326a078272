import DocumentFormat
import Model
import Primitives
import Store

/// Begins threads, and takes them through their lives: followed, leaving, resting, and archived or expired.
final class ThreadLives {
    private let store: Store
    private let items: ItemCache
    private let schedule: Schedule
    private let ledger: Ledger
    private let disk: any Disk
    /// Of the producer's latest word on all that it follows.
    private var followingStamp: Stamp

    init(store: Store, items: ItemCache, schedule: Schedule, ledger: Ledger, disk: any Disk) throws {
        self.store = store
        self.items = items
        self.schedule = schedule
        self.ledger = ledger
        self.disk = disk
        followingStamp = try store.control(like: .following([]))?.stamp ?? .distantPast
    }

    // MARK: Following

    /// Follows these threads and no others. The story of a followed comment is followed too.
    func follow(only roots: [ItemID], decidedAt stamp: Stamp, in turn: Turn) throws {
        followingStamp = stamp
        let followed = Set(try store.followedThreads())
        var wanted = Set(roots)
        for root in try store.hasSubthreads() ? roots : [] {
            if let story = try store.thread(root)?.story { wanted.insert(story) }
        }
        for root in wanted.subtracting(followed).sorted() { try follow(root, isBeingCrawled: true, in: turn) }
        for root in followed.subtracting(wanted).sorted() { try letGo(root, in: turn) }
    }

    /// For the crawl of a thread that has joined the lists, which may arrive before the producer's word does.
    func follow(_ root: ItemID, decidedAt stamp: Stamp, in turn: Turn) throws {
        if stamp > followingStamp { try follow(root, isBeingCrawled: true, in: turn) }
    }

    func follow(_ root: ItemID, isBeingCrawled: Bool, in turn: Turn) throws {
        let held = try store.thread(root)
        guard held?.life != .followed else { return }
        var thread = held ?? ThreadRow(root: root, life: .followed)
        thread.life = .followed
        thread.wantsFile = true
        try store.save(thread)
        try schedule.scheduleSweep(of: root, isFirst: true, in: turn)
        turn.staleSummaries.insert(.lists)
        if held != nil { turn.touch(root, .live) }
        guard !isBeingCrawled || !thread.hasDocument else { return }
        // Any crawl will do for a first read. This asks again if the producer's is lost.
        var firstRead = ScheduledRead(
            root, because: .lacking, since: .distantPast,
            due: turn.time + (isBeingCrawled ? Schedule.jobTimeout : .zero))
        firstRead.reach = .replies
        firstRead.thread = root
        try store.save(firstRead)
    }

    /// Gives the thread its last read. A store that has lost a thread's row also does this for its file.
    func letGo(_ root: ItemID, in turn: Turn) throws {
        var thread = try store.thread(root) ?? ThreadRow(root: root, life: .leaving)
        try store.unschedule(root, because: .sweep)
        turn.staleSummaries.insert(.lists)
        let row = try items[root]
        guard row.isHeld || row.failure == nil || disk.size(of: DocumentKey.thread(root.rawValue).path) != nil else {
            try store.unschedule(thread: root)
            items.remove(row, at: turn.stamp)
            return try store.removeThread(root)
        }
        thread.life = .leaving
        try store.save(thread)
        try schedule.reread(root, because: .lacking, reach: .replies, for: root, in: turn)
    }

    // MARK: Threads that no list names

    /// For a story that has just been read.
    func begin(_ root: ItemID, _ touch: Turn.Touch, in turn: Turn) throws {
        // An announcement may bring a story that a backfill was about to.
        let order = touch.order ?? ledger.backfill(wanting: root)
        turn.touch(root, Turn.Touch(isLive: touch.isLive, order: order, isMidJob: touch.isMidJob))
        guard try store.thread(root) == nil else { return }
        var thread = ThreadRow(root: root, life: .resting(since: turn.time))
        if let backfill = ledger[order: order]?.backfill {
            thread.isArchived = true
            thread.lastOrder = order
            thread.wantsFile = backfill.writesFiles || ledger.isNews(root, isThreadHeld: false)
        }
        try store.save(thread)
    }

    /// For a thread of which a dump has an item.
    func markImported(_ root: ItemID, isChanged: Bool, in turn: Turn) throws {
        let held = try store.thread(root)
        var thread = held ?? ThreadRow(root: root, life: .resting(since: turn.time))
        thread.wantsFile = held?.wantsFile ?? false
        thread.isArchived = true
        thread.isUnsettled = thread.isUnsettled || isChanged || held == nil
        if thread != held { try store.save(thread) }
    }

    /// For a held thread that has an item in a backfill's range. It schedules what the backfill must read of it.
    func archive(_ root: ItemID, for order: OpenOrder, in turn: Turn) throws {
        guard let backfill = order.backfill, var thread = try store.thread(root), thread.lastOrder != order.order.id
        else { return }
        let touch = Turn.Touch(order: order.order.id)
        var stale: [ItemID] = []
        if backfill.readsAgain || !thread.isArchived {
            stale = try store.members(of: root, readBefore: order.stamp)
        }
        // A dump's scores are frozen near the time of posting.
        if try items[root].isImported { stale.append(root) }
        for gap in thread.missing {
            guard let id = ItemID(gap.id) else { continue }
            if gap.reason == ThreadLimits.reason {
                ledger.countFailure(for: order.order.id)
            } else if try items[id].isHeld {
                stale.append(id)
            } else {
                try schedule.fetch(id, reach: .replies, for: root, touch, in: turn)
            }
        }
        for id in stale { try schedule.reread(id, because: .lacking, order: order.order.id, in: turn) }
        if try !thread.hasDocument || (backfill.writesFiles && !thread.wantsFile) || store.awaitsReads(thread: root) {
            turn.touch(root, touch)
        }
        thread.lastOrder = order.order.id
        thread.isArchived = true
        thread.wantsFile = thread.wantsFile || backfill.writesFiles
        try store.save(thread)
    }

    /// For an item of a backfill that some other job has brought. The backfill still answers for its thread.
    func claim(_ row: ItemRow, for order: OpenOrder, in turn: Turn) throws {
        // One outside its range that no thread has is an ancestor, which it was climbing through.
        guard order.backfill?.ids.contains(row.id) == true || row.placement == nil else { return }
        if let root = row.item?.isStory == true ? row.id : row.placement?.thread {
            try archive(root, for: order, in: turn)
        } else {
            try seekPlace(for: row, Turn.Touch(order: order.order.id), in: turn)
        }
    }

    /// For a backfill that has nothing left to read. Other jobs may have brought ancestors of its items, and not the rest.
    func claimOrphans(of order: OpenOrder, in turn: Turn) throws {
        let touch = Turn.Touch(order: order.order.id)
        var climbed = Set<ItemID>()
        for orphan in try store.orphans() where order.backfill?.ids.contains(orphan.id) == true {
            var id: ItemID? = orphan.parent
            while let ancestor = id, climbed.insert(ancestor).inserted {
                let row = try items[ancestor]
                if isWorthFetching(row, touch) {
                    try schedule.fetch(ancestor, reach: .story, for: nil, touch, in: turn)
                }
                let thread = row.item?.isStory == true ? row.id : row.placement?.thread
                turn.touch(thread, touch)
                id = thread == nil && row.isHeld ? row.container : nil
            }
        }
    }

    // MARK: Comments that no thread has

    /// Asks for what stands between a held comment and its thread: an ancestor, or its parent's newer `kids`.
    func seekPlace(for row: ItemRow, _ touch: Turn.Touch, in turn: Turn) throws {
        var row = row
        var climbed: Set = [row.id]
        while row.placement == nil, let id = row.container, climbed.insert(id).inserted {
            let parent = try items[id]
            guard let item = parent.item else { return try seekAncestor(id, touch, in: turn) }
            turn.touch(parent.placement?.thread, touch)
            if !item.lists(row.id) { try askForListing(by: parent, touch, in: turn) }
            // Any other has sought its own place.
            guard parent.isImported, !touch.isQuiet else { return }
            row = parent
        }
    }

    /// Whether a dump's row may show this reply without listing it. The site may be slow to list a new one, and the
    /// row's first read would then take it away again.
    func needsNoListing(_ reply: ItemRow) -> Bool { reply.isImported || !ledger.isRecent(reply.id) }

    /// A comment can be read before its parent lists it.
    func askForListing(by parent: ItemRow, _ touch: Turn.Touch, in turn: Turn) throws {
        guard !touch.isQuiet else { return }
        let wait: Duration = touch.isLive && parent.readAt == turn.stamp ? .seconds(1) : .zero
        try schedule.reread(
            parent.id, because: .silentParent, after: wait, order: touch.isLive ? nil : touch.order, in: turn)
    }

    func seekAncestor(_ id: ItemID, for thread: ItemID? = nil, _ touch: Turn.Touch, in turn: Turn) throws {
        let isToCome = ledger.siteWants(id) || ledger[order: touch.order]?.remaining.contains(id) == true
        guard !touch.isQuiet, !isToCome || thread != nil, try isWorthFetching(items[id], touch) else { return }
        try schedule.fetch(id, reach: .story, for: thread, touch, in: turn)
    }

    /// An item that has failed has its own tries. But each backfill tries it once, and says if it fails.
    func isWorthFetching(_ row: ItemRow, _ touch: Turn.Touch) -> Bool {
        !row.isHeld && (row.failure == nil || row.readAt < ledger[order: touch.order]?.stamp ?? .distantPast)
    }

    /// The items that name this one as their parent, and that no thread has. Not all of them need be held.
    func unplacedReplies(to parent: ItemID, in turn: Turn) throws -> [ItemID] {
        try store.unplacedReplies(to: parent) + (turn.unplaced[parent] ?? [])
    }

    func unlistedReplies(to parent: Item, in turn: Turn) throws -> [ItemID] {
        let replies = try unplacedReplies(to: parent.id, in: turn)
        guard !replies.isEmpty else { return [] }
        return try Set(replies).subtracting(parent.children).filter {
            try items[$0].container == parent.id && items[$0].placement == nil
        }
    }
}
