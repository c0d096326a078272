import Demo
import DocumentFormat
import JSON
import Model
import Primitives

// The items and ranks topics, the whole site, and a backfill.

extension Audit {
    /// Every item since the start is in its story's file.
    func flawInWholeSite() -> String? {
        guard plan.uses(.wholeSite) else { return nil }
        let status = Self.status(in: materializer.files)
        guard let first = status["whole_site"]["first_id"].int, status["whole_site"]["behind"].int == 0 else {
            return "the whole site is not caught up on"
        }
        guard !plan.faults.isEmpty || first <= site.firstPostedID + 8 else { return "it began only at \(first)" }
        guard !plan.uses(.retention) else { return nil }
        for id in stride(from: first, through: world.newest, by: 1) where text(of: id) != nil && !wasMovedUnsaid(id) {
            let story = world.root(of: id)
            guard liveItems(in: story)[id] != nil || world.items[id]?.text == "[delayed]" else {
                return "item \(id) is not in thread \(story)"
            }
        }
        let hasExcuse = site.announcements.unsaid.contains(where: site.wasMoved) || plan.uses(.importDump)
        return status["orphans"].int == 0 || hasExcuse ? nil : "orphans are left"
    }

    func flawInBackfills() -> String? {
        guard plan.uses(.backfill) else { return nil }
        let archive = Self.status(in: materializer.files)["archive"]
        let covered = IDRanges(
            (archive["ranges"].elements ?? []).compactMap { range in
                range.elements?.first?.int.flatMap { first in range.elements?.last?.int.map { first...$0 } }
            })
        guard covered.gaps(in: site.pastRange).isEmpty, archive["under_way"] == .bool(false) else {
            return "the backfill is not done: \(archive.jsonText)"
        }
        guard archive["unreadable"].int == 0 else { return "some items are still called unreadable" }
        let stories = site.pastRange.filter { !site.wasMoved($0) }.map(world.root)
        if let story = stories.first(where: { threadRecords[String($0)] == nil }) {
            return "thread \(story) of the backfill is gone"
        }
        let announced = broker.published(on: .changes).map { Self.parse($0.value) }.filter { event in
            event["kind"] == .string("added") && event["news"] == .bool(true) && event["backfill"] != .bool(true)
                && event["item"]["id"].int ?? 0 < site.firstPostedID
        }
        let threads = Set(announced.compactMap { $0["thread"]["id"].int })
        // News is what was posted after the first pass, by the materializer's own clock.
        return threads.isDisjoint(with: site.pastStories) || plan.has(.restores) || plan.has(.wrongClocks)
            ? nil : "the past made news"
    }

    /// The topic, compacted, has each live item of the files, as its thread has it.
    func flawInItemRecords() -> String? {
        var records: [Int: JSONValue] = [:]
        for (key, value) in broker.lastValues(of: .items) { records[Int(key) ?? 0] = Self.parse(value) }
        let stories = heldStories
        let files = Dictionary(uniqueKeysWithValues: stories.map { ($0, liveItems(in: $0)) })
        for (id, record) in records.sorted(by: { $0.key < $1.key }) {
            let thread = record["thread_id"].int ?? 0
            // A restored store cannot know what it had published of a thread that then had no file.
            let wasUnfiled = rows[id]?.placement == nil || materializer.files[DocumentKey.thread(thread).path] == nil
            if plan.has(.restores), archivedStories.contains(thread), wasUnfiled { continue }
            guard let item = files[thread]?[id],
                Self.essence(of: item) == Self.essence(of: record),
                item["score"] == record["score"], item["comment_count"] == record["comment_count"]
            else { return "the record of \(id) is as no file has it" }
        }
        for story in stories {
            for id in files[story]?.keys.sorted() ?? [] where records[id]?["thread_id"].int != story {
                return "item \(id) has no record under \(story)"
            }
        }
        return nil
    }

    /// Each story's records form a chain, which ends at its score and its place.
    func flawInRanks() -> String? {
        guard !plan.has(.restores) else { return nil }
        var last: [Int: JSONValue] = [:]
        var seen = Set<String?>()
        for record in broker.published(on: .ranks).map({ Self.parse($0.value) })
        where seen.insert(record["event_id"].string).inserted {
            let previous = last.updateValue(record, forKey: record["id"].int ?? 0)
            let isFirst = record["previous_score"] == .null && (previous == nil || plan.uses(.retention))
            guard
                isFirst
                    || [previous?["score"], previous?["ranks"]] == [record["previous_score"], record["previous_ranks"]]
            else { return "the ranks of \(record["id"].jsonText) have a gap" }
        }
        for (rank, story) in zip(1..., world.top)
        where last[story]?["ranks"]["top"].int != rank || last[story]?["score"].int != world.items[story]?.score {
            return "the last rank record of \(story) is old"
        }
        return nil
    }

    /// Whether it, or an item above it, has moved without the site telling of all who were part of that.
    private func wasMovedUnsaid(_ id: Int) -> Bool {
        site.wasMoved(id)
            && sequence(first: id) { self.world.items[$0]?.parent }.contains(where: site.announcements.unsaid.contains)
    }

    private func liveItems(in story: Int) -> [Int: JSONValue] {
        let file = document(.thread(story))
        let live = ([file] + (file["comments"].elements ?? [])).filter { $0["state"] == .string("live") }
        return Dictionary(uniqueKeysWithValues: live.map { ($0["id"].int ?? 0, $0) })
    }
}
