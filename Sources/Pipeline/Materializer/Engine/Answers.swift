import Model
import Primitives
import Store

/// Takes in the answers to jobs: which reads are kept, what they settle in the schedule, and what must be read next.
struct Answers {
    let store: Store
    let items: ItemCache
    let merge: Merge
    let schedule: Schedule
    let ledger: Ledger
    let threads: ThreadLives
    let failures: Failures

    /// - Parameters:
    ///   - batch: What was read.
    ///   - issuedAt: The stamp of its job.
    ///   - turn: The transaction.
    func take(_ batch: ReadBatch, issuedAt: Stamp, in turn: Turn) throws {
        let job = batch.job
        if let root = job.followedRoot { try threads.follow(root, decidedAt: issuedAt, in: turn) }
        // Only new IDs are read with their parents, at the first try or a later one.
        if job.reach == .parent { ledger.sawNewest(in: batch) }
        let isProbe = try failures.hear(batch, issuedAt: issuedAt, in: turn)
        // Whether it is a backfill's follows from the ledger, so the answers to a finished one count for nothing.
        let order = ledger[order: job.order] == nil ? nil : job.order
        let touch = Turn.Touch(isLive: job.order == nil, order: order, isMidJob: !batch.isLast)
        let seeds = Set(job.ids)
        let scheduled = Dictionary(grouping: try store.scheduledReads(of: batch.reads.map(\.id)), by: \.id)
        // Whatever a job reaches from an item that is held belongs with that item.
        var extendsHeldItem = try job.reach.followsThread && job.ids.contains { try items[$0].isHeld }
        var strangers: [ItemRow] = []
        var claims: [(row: ItemRow, order: OpenOrder)] = []
        var keptForSite: [ItemID] = []

        for read in batch.reads {
            let row = try items[read.id]
            let waiting = scheduled[read.id] ?? []
            let isSeed = seeds.contains(read.id)
            let isForSite = ledger.siteWants(read.id)
            let isReached = extendsHeldItem && !isSeed
            let isWanted =
                row.isHeld || isReached || isForSite || ledger.backfill(wanting: read.id) != nil
                || waiting.contains { $0.reason == .lacking || $0.reason == .sweep }
            if isForSite, !isProbe { keptForSite.append(read.id) }
            guard let item = read.item else {
                if !isProbe { try failures.suspect(read, of: job, order: order, isWanted: isWanted, waiting, in: turn) }
                continue
            }

            let isCrawled = isSeed && job.reach == .replies
            try answer(waiting, with: item, readAt: read.stamp, row: row, isCrawled: isCrawled, touch, turn)
            guard try isWanted || isRelativeOfHeld(item, in: turn) else {
                let isNews = job.priority == .news || job.reach == .parent
                if isNews || item.isDeleted { merge.passOver(item, in: row, turn: turn) }
                continue
            }
            extendsHeldItem = job.reach.followsThread
            // Another job has brought what a backfill asked for, now or while the backfill's own was out.
            if order == nil || row.isHeld, let claimant = ledger[order: order ?? waiting.compactMap(\.order).first] {
                claims.append((row, claimant))
            }
            let hadFailed = row.failure != nil
            let wasImported = row.isImported
            let outcome = try merge.merge(item, readAt: read.stamp, into: row, order: order, in: turn)
            // The order of its replies is now the site's, or what its thread called missing no longer is.
            if hadFailed || wasImported { turn.touch(row.placement?.thread, touch) }
            try follow(outcome, of: row, finder: ChangeFinder(job), touch, in: turn)
            let isRecent = touch.isLive || ledger.isRecent(read.id)
            if row.item?.isDelayed == true, isRecent, !waiting.contains(where: { $0.reason == .delayed }) {
                try awaitText(of: read.id, in: turn)
            }
            if isForSite { try schedule.scheduleLateReread(of: read.id, after: 0, in: turn) }
            // A dump's row may have been waiting for its parent.
            if wasImported, row.placement == nil { strangers.append(row) }
            // Replies may have come while the held copy was not to be trusted.
            if wasImported || waiting.contains(where: { $0.reason == .doubted }), let held = row.item,
                !waiting.contains(where: { $0.reason == .silentParent }),
                try !threads.unlistedReplies(to: held, in: turn).isEmpty
            {
                try threads.askForListing(by: row, touch, in: turn)
            }
            guard case .added = outcome else { continue }
            let isListed = try (isReached && job.reach == .replies) || waiting.contains { try places($0, item) }
            if !isListed { strangers.append(row) }
        }

        // The parent of one may have come later in the batch.
        for row in strangers { try threads.seekPlace(for: row, touch, in: turn) }
        for (row, claimant) in claims { try threads.claim(row, for: claimant, in: turn) }
        ledger.cover(batch, wanted: keptForSite)
        if job.priority == .news { turn.announcedItems += batch.reads.map(\.id) }
        if batch.isLast { try conclude(job, issuedAt: issuedAt, touch, in: turn) }
    }

    /// A new reply to a held item is kept. Under `--whole-site`, so is the parent that was read with a new comment.
    private func isRelativeOfHeld(_ item: Item, in turn: Turn) throws -> Bool {
        if let container = item.container, try items[container].isHeld { return true }
        return try ledger.isWholeSite && turn.unplaced[item.id, default: []].contains { try items[$0].isHeld }
    }

    /// Whether the thread that waited for this read will place the item. It may have moved to another.
    private func places(_ read: ScheduledRead, _ item: Item) throws -> Bool {
        guard read.reach == .replies else { return false }
        let home = try item.container.flatMap { try items[$0].placement?.thread }
        return home == nil || home == read.thread
    }

    /// Takes out of the schedule what this read has answered.
    private func answer(
        _ waiting: [ScheduledRead], with item: Item, readAt stamp: Stamp, row: ItemRow, isCrawled: Bool,
        _ touch: Turn.Touch, _ turn: Turn
    ) throws {
        for var read in waiting {
            switch read.reason {
            case .lacking where read.reach == .replies:
                // A crawl answers for the replies too, when it ends. A thread finds for itself what a new item lacks.
                if !isCrawled, !row.isHeld, read.thread != read.id {
                    try close(read, touch, in: turn)
                } else if !isCrawled, read.hasFailed, stamp > read.since {
                    // It answers again, so its crawl need not wait out the gap.
                    read.due = min(read.due, turn.time + .seconds(1))
                    try store.save(read)
                }
            case .lacking, .doubted: if stamp > read.since || !row.isHeld { try close(read, touch, in: turn) }
            case .silentParent:
                if stamp > read.since { try awaitListing(read, by: item, in: turn) }
            case .delayed where item.isDelayed: if !read.isBetweenTries { try schedule.postpone(read, in: turn) }
            case .delayed: try store.remove(read)
            case .lateReread:
                if read.isUnderWay { try schedule.scheduleLateReread(of: read.id, after: read.tries + 1, in: turn) }
            case .sweep: break
            }
        }
    }

    private func awaitListing(_ read: ScheduledRead, by parent: Item, in turn: Turn) throws {
        let unlisted = try threads.unlistedReplies(to: parent, in: turn).sorted()
        guard let newest = unlisted.last else { return try store.remove(read) }
        guard !read.isBetweenTries else { return }
        var read = read
        read.hasFailed = true
        // A new reply is worth more tries than a backfill gives, so the pipeline takes it over.
        if ledger.isRecent(newest) { read.order = nil }
        try schedule.postpone(read, in: turn)
        // The reply may have been moved, which only it can tell.
        for id in unlisted where read.tries == Schedule.triesBeforeDoubtingReply {
            try schedule.reread(id, because: .doubted, in: turn)
        }
    }

    private func close(_ read: ScheduledRead, _ touch: Turn.Touch, in turn: Turn) throws {
        try store.remove(read)
        ledger.cover(read.id, for: read.order)
        var touch = touch
        touch.order = touch.order ?? read.order
        turn.touch(read.thread, touch)
    }

    /// Notes which threads a change concerns, and schedules what it calls for.
    private func follow(
        _ outcome: Merge.Outcome, of row: ItemRow, finder: ChangeFinder?, _ touch: Turn.Touch, in turn: Turn
    )
        throws
    {
        guard let item = row.item else { return }
        switch outcome {
        case .unchanged: return
        case .added:
            if let container = item.container {
                turn.unplaced[container, default: []].append(row.id)
                let thread = touch.isLive ? try items[container].placement?.thread : nil
                turn.touch(thread, touch)
                if thread != nil, item.isLive, let finder {
                    turn.foundChanges.append(FoundChange(.comment, item, finder))
                }
            }
        case .replaced(let old):
            turn.touch(row.placement?.thread, touch)
            if let finder { turn.foundChanges += FoundChange.all(from: old, to: item, by: finder) }
            // Moderators move comments, and only the comment says so.
            for parent in old.container == item.container ? [] : [old.container, item.container].compactMap({ $0 })
            where try items[parent].isHeld {
                try schedule.reread(parent, because: .doubted, order: touch.order, in: turn)
            }
            if old.container != item.container, row.placement == nil {
                try threads.seekPlace(for: row, touch, in: turn)
            }
        }
        turn.hasChangedItems = true
        if item.isStory, row.placement?.thread != row.id { try threads.begin(row.id, touch, in: turn) }
        // Lists and searches may show it, although its thread is not followed.
        if item.isDeleted, touch.isLive || row.placement != nil { turn.staleSummaries.insert(.lists) }
    }

    private func awaitText(of id: ItemID, in turn: Turn) throws {
        var read = ScheduledRead(id, because: .delayed, since: turn.stamp, due: turn.time)
        read.hasFailed = true
        try schedule.postpone(read, in: turn)
    }

    /// A crawl that has ended answers for every item below its IDs. Those that failed have rows of their own.
    private func conclude(_ job: ReadJob, issuedAt: Stamp, _ touch: Turn.Touch, in turn: Turn) throws {
        for read in job.reach == .replies ? try store.scheduledReads(of: job.ids) : []
        where read.reason == .lacking && issuedAt > read.since {
            // The broker may have dropped the batch that had the item itself.
            guard try items[read.id].isHeld else { continue }
            try close(read, touch, in: turn)
        }
        let wasRead = try job.followedRoot.map { try items[$0].readAt > issuedAt && items[$0].isHeld } == true
        turn.reports.append(.progress(.completed(.items(job), asOf: issuedAt, wasRead ? .whole : nil)))
    }
}

extension ReadJob.Reach {
    fileprivate var followsThread: Bool { self == .story || self == .replies }
}
