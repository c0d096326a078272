import Basics
import HackerNews
import Messages
import ThreadmillDocuments

extension BatchWriter {
    mutating func apply(_ reads: [(read: ThreadRead, asOf: Stamp)], to root: ItemID) throws {
        let before = try store.thread(root)
        var thread = before ?? StoredThread(root: root)
        var hasChanged = before == nil
        for (read, asOf) in reads {
            if thread.merge(read, asOf: asOf, at: retentionTime) { hasChanged = true }
            latestStamp = max(latestStamp, read.items.last?.readAt ?? asOf)
        }
        if hasChanged {
            try revise(&thread, from: before)
        } else {
            // The new stamps are stored even so, or an older read that is still on its way could win.
            try store.save(thread)
        }

        let need = RereadNeed(
            followsWholeRead: reads.contains(where: \.read.isWhole), hasSuspects: !thread.rereadState.suspects.isEmpty,
            hasFailed: thread.following.isFollowed && !thread.rereadState.unrefreshed.isEmpty)
        rereadState.append((root, thread.needsReread ? need : nil))
        // A pass is not over while a removal waits to be confirmed.
        for (read, asOf) in reads where read.isWhole && (!need.hasSuspects || !read.failures.isEmpty) {
            complete(.thread(root), asOf: asOf, try verdict(on: read))
        }
    }

    mutating func expire(_ root: ItemID) throws {
        guard var thread = try store.thread(root) else { return }
        let summary = try store.summary(of: root, rank: 0)
        thread.expire()
        try store.save(thread)
        try store.saveSummary(of: thread, document: nil)
        let changes = ChangeSet(expiring: root, title: summary.title, url: summary.url)
        try reviser.revise(.thread(root.rawValue), as: RenderedDocument(), changes: changes, at: now)
        staleSummaries.insert(.lists)
    }

    private mutating func revise(_ thread: inout StoredThread, from before: StoredThread?) throws {
        let walk = ThreadWalk(thread)
        if let walk { thread.prune(to: walk) }
        let document = walk.map { StoryThread($0, of: thread) }
        try store.save(thread)
        try store.saveSummary(of: thread, document: document)
        staleSummaries.insert(.lists)
        if before?.following.isFollowed != thread.following.isFollowed { staleSummaries.insert(.following) }
        guard let walk, let document else { return }
        let changes = ChangeSet(
            from: before.flatMap(ThreadWalk.init), to: walk, title: document.title, url: document.url)
        try reviser.revise(
            .thread(thread.root.rawValue), as: RenderedDocument(thread: document), changes: changes, at: now)
    }

    /// Nil for a last read that went well, which is no part of what the user asked for.
    private func verdict(on read: ThreadRead) throws -> ProgressUpdate.Verdict? {
        if let reason = read.failures[read.root]?.reason {
            return .failed("Story \(read.root) could not be read: \(reason).")
        }
        guard let (id, gap) = read.failures.min(by: { $0.key < $1.key }) else {
            guard read.following.isFollowed else { return nil }
            // No read failed, but the thread may be past a limit, or a part of it lost on the way.
            return try store.isIncomplete(read.root) ? .partial("Thread \(read.root) has items missing.") : .whole
        }
        let items = read.failures.count.counting("item")
        return .partial("In thread \(read.root), \(items) could not be read, such as \(id): \(gap.reason ?? "").")
    }
}
