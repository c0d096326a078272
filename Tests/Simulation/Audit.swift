import Demo
import DocumentFormat
import JSON
import Markup
import Materializer
import Model
import Primitives
import Store
import ThreadmillDocuments
import Wire

/// Holds what the pipeline has left, at one moment, to what the site has. It works the answer out by itself, with plain
/// recursion.
final class Audit {
    let plan: Plan
    let site: SimulatedSite
    let broker: SimulatedBroker
    let materializer: SimulatedMaterializer
    let commands: [SimulatedCommand]
    let world: DemoWorld
    /// The held items.
    private(set) var rows: [Int: ItemRow] = [:]
    /// The last value of each key of `threads`.
    let threadRecords: [String: [UInt8]]
    private var documents: [DocumentKey: JSONValue] = [:]

    init(
        plan: Plan, site: SimulatedSite, broker: SimulatedBroker, materializer: SimulatedMaterializer,
        commands: [SimulatedCommand]
    ) throws {
        self.plan = plan
        self.site = site
        self.broker = broker
        self.materializer = materializer
        self.commands = commands
        world = site.world
        threadRecords = broker.lastValues(of: .threads)
        try materializer.store.scanItems(after: 0) { row in
            rows[row.id.rawValue] = row
            return true
        }
    }

    /// The threads that have a document, with a file or without.
    var heldStories: [Int] { threadRecords.keys.compactMap { Int($0) }.sorted() }

    /// Those that a backfill or an import may have brought, with no events and for good.
    var archivedStories: [Int] {
        (plan.uses(.backfill) ? site.pastStories + site.adoptiveStories : []) + site.dumpedStories
    }

    static func status(in files: [String: [UInt8]]) -> JSONValue { parse(files[OutputFolder.statusPath]) }

    /// Whether `status --check` would fail.
    static func problems(in files: [String: [UInt8]], at now: WallTime) -> Bool {
        let status = status(in: files)
        let age = now.unixSeconds - (status["updated_at"].string.flatMap(Timestamp.init)?.unixSeconds ?? 0)
        return status["problems"].elements?.isEmpty != true || abs(age) > 20
    }

    /// What must hold once the storm is over.
    func flawInOutput() -> String? {
        // A request can be lost with the broker, or with the store.
        let mayLoseRequest = plan.has(.wipes) || plan.has(.droppedRecords)
        let isRequested =
            plan.uses(.requests) && (!mayLoseRequest || document(.thread(site.unlisted))["followed"] == .bool(true))
        let followed = world.top + (isRequested ? [site.unlisted] : [])
        let checks: [() -> String?] = [
            flawInCommands,
            { followed.lazy.compactMap(self.flaw(inFollowed:)).first },
            { self.flawInDepartedThreads(besides: followed + self.threadsOfHits) },
            flawInOtherSources, differenceBetweenTopicsAndFiles, missingDeadLetter, flawInHeldItems, flawInWholeSite,
            flawInBackfills, flawInItemRecords, flawInDeletions,
        ]
        for check in checks { if let flaw = check() { return flaw } }
        return nil
    }

    /// What must hold of the whole run, and not only of its end.
    func flawInHistory() -> String? {
        flawInRevisions() ?? flawInEvents() ?? flawInRanks() ?? flawInRankFiles() ?? flawInCost()
    }

    private func flawInCommands() -> String? {
        commands.first { $0.endedAt == nil }.map { "a command never ends: \($0.action)" }
    }

    /// By the document, and by the last reply that had any: a hit that is deleted is left out, and is followed still.
    private var threadsOfHits: [Int] {
        let hits = broker.published(on: .snapshots).reversed().lazy.compactMap { record -> [RawHit]? in
            guard case .search(_, let hits) = try? Snapshot(decoding: record.value).content else { return nil }
            return hits.isEmpty ? nil : hits
        }
        let shown = document(DocumentKey(.search, DemoFeeds.search))["hits"].elements ?? []
        return shown.compactMap(\.["thread_id"].int) + (hits.first?.compactMap(\.thread?.rawValue) ?? [])
    }

    private func flawInRankFiles() -> String? {
        let lines = materializer.files.filter { $0.key.hasPrefix(RankFile.folder) }.values.flatMap {
            $0.split(separator: 0x0A)
        }.map(Array.init)
        guard lines.allSatisfy({ Self.parse($0) != .null }) else { return "a rank file has a torn line" }
        // A store that was restored, or a thread that has expired, no longer has all that was published.
        guard !plan.has(.restores), !plan.uses(.retention) else { return nil }
        guard Set(lines).count == lines.count else { return "a rank file has a line twice" }
        return Set(lines).isSuperset(of: broker.published(on: .ranks).compactMap(\.value))
            ? nil : "a rank record is in no file"
    }

    private func flaw(inFollowed story: Int) -> String? {
        let file = document(.thread(story))
        let hasFile = materializer.files[DocumentKey.thread(story).path] != nil
        guard hasFile, file["complete"] == .bool(true), file["followed"] == .bool(true) else {
            return "thread \(story) is absent, incomplete or unfollowed"
        }
        return differenceFromSite(story)
    }

    func differenceFromSite(_ story: Int) -> String? {
        let file = document(.thread(story))
        guard file["score"].int == world.items[story]?.score else { return "thread \(story) has an old score" }
        let found = file["comments"].elements?.map { [$0["id"], $0["parent"], $0["depth"], $0["text"]] }
        let wanted = comments(under: story, depth: 0)
        guard let (right, wrong) = zip(wanted + [[]], (found ?? []) + [[]]).first(where: { $0 != $1 }) else {
            return nil
        }
        return "thread \(story) has \(wrong.jsonText.abridged(to: 60)) for \(right.jsonText.abridged(to: 60))"
    }

    private func flawInDepartedThreads(besides followed: [Int]) -> String? {
        for story in materializer.documents(of: .thread).compactMap(\.number).sorted() where !followed.contains(story) {
            let file = document(.thread(story))
            // A clock that is set back across a restart makes a thread expire late, which is the safe way to err.
            let mayStay = !plan.uses(.retention) || plan.has(.wrongClocks) || archivedStories.contains(story)
            guard mayStay, file["followed"] == .bool(false) else {
                return "thread \(story) should have been let go"
            }
            let held = Set((file["comments"].elements ?? []).compactMap(\.["id"].int))
            if let lost = site.departed[story]?.subtracting(held).filter({ !mayBeRemoved($0) }).min(),
                file["complete"] == .bool(true)
            {
                return "thread \(story) says that it is complete, and lacks \(lost)"
            }
        }
        return nil
    }

    private func flawInOtherSources() -> String? {
        let listed = document(DocumentKey(.list, "top"))["stories"].elements?.map { [$0["id"].int, $0["score"].int] }
        guard listed == world.top.map({ [$0, world.items[$0]?.score] }) else { return "the list is wrong" }
        guard document(.comicIndex)["comics"].elements?.count == world.comics, isPicture("xkcd/images/1.png") else {
            return "a comic or its picture is absent"
        }
        if plan.uses(.searches), document(DocumentKey(.search, DemoFeeds.search))["hits"].elements == nil {
            return "no search"
        }
        let entries = document(DocumentKey(.feed, "ads"))["entries"].elements ?? []
        let hasFeed = !entries.isEmpty && entries.allSatisfy { isPicture($0["image"].string) }
        return hasFeed == plan.uses(.feeds) ? nil : "the feed or one of its pictures is absent"
    }

    private func missingDeadLetter() -> String? {
        let kept = broker.published(on: .deadLetters).compactMap(\.value)
        return broker.junk.first { junk in !kept.contains { junk.starts(with: $0) } }.map {
            "\(String(utf8: $0).abridged(to: 30)) is not among the dead letters"
        }
    }

    private func flawInRevisions() -> String? {
        var latest: [[UInt8]?: (revision: Int, score: Int, bytes: [UInt8])] = [:]
        for record in broker.published(on: .threads) {
            guard let bytes = record.value else {
                // A dump may bring an expired thread back as it once was.
                if site.dumpedStories.contains(where: { String($0).bytes == record.key }) {
                    latest[record.key]?.score = 0
                }
                continue
            }
            let json = Self.parse(bytes)
            let next = (revision: json["revision"].int ?? 0, score: json["score"].int ?? 0, bytes: bytes)
            guard let last = latest.updateValue(next, forKey: record.key) else { continue }
            guard next.revision > last.revision || next.bytes == last.bytes else {
                return "a revision of \(json["id"].jsonText) fell or was reused"
            }
            // Scores only ever rise here.
            guard next.score >= last.score || plan.has(.staleReplies) || plan.has(.restores) else {
                return "an old read of \(json["id"].jsonText) undid a newer one"
            }
        }
        return nil
    }

    private func flawInEvents() -> String? {
        // A restored store announces again what happened since its backup, and forgets what it had announced.
        guard !plan.has(.restores) else { return nil }
        var seen: [String?: [UInt8]?] = [:]
        var replayed: [Int: [Int: JSONValue]] = [:]
        let documents = broker.published(on: .threads).map { Self.parse($0.value) }
        let revisions = Set(documents.map { [$0["id"].int, $0["revision"].int] })
        for record in broker.published(on: .changes) {
            let event = Self.parse(record.value)
            if let twin = seen.updateValue(record.value, forKey: event["event_id"].string) {
                guard twin == record.value else { return "two events share an ID" }
                continue
            }
            let (thread, item) = (event["thread"]["id"].int ?? 0, event["item"]["id"].int ?? 0)
            let wasLive = replayed[thread]?[item] != nil
            let mayBeLive = wasLive || archivedStories.contains(thread)
            // A departure and a return that wait together are sent as the return alone.
            let mayHaveReturned =
                site.wasMoved(item) && !revisions.contains([thread, (event["revision"].int ?? 0) - 1])
            switch event["kind"].string {
            case "added" where !wasLive || mayHaveReturned, "edited" where mayBeLive:
                replayed[thread, default: [:]][item] = Self.essence(of: event["item"])
            // An arrival and a removal that wait together are sent as the removal alone.
            case "removed" where mayBeRemoved(item): replayed[thread]?[item] = nil
            case "expired": replayed[thread] = nil
            default: return "a false event: \(event["kind"].jsonText) of \(item) in \(thread)"
            }
        }
        for thread in Set(replayed.keys).union(world.top).sorted() {
            let file = document(.thread(thread))
            let live = ([file] + (file["comments"].elements ?? [])).filter { $0["state"] == .string("live") }
            let texts = Dictionary(uniqueKeysWithValues: live.map { ($0["id"].int ?? 0, Self.essence(of: $0)) })
            // What a backfill or an import has brought makes no event.
            let told = replayed[thread] ?? [:]
            guard told == (archivedStories.contains(thread) ? texts.filter { told[$0.key] != nil } : texts) else {
                return "the events of \(thread) do not replay to its live items"
            }
        }
        return nil
    }

    private func mayBeRemoved(_ item: Int) -> Bool { text(of: item) == nil || site.wasMoved(item) }

    /// Nil if it is deleted or forgotten.
    func text(of item: Int) -> String? { site.unwantedIDs.contains(item) ? nil : world.items[item]?.text }

    /// With no fault on, the notices alone must keep the threads current.
    private func flawInCost() -> String? {
        guard plan.faults.isEmpty else { return nil }
        let wholeReads = broker.published(on: .hackerNewsJobs).count { record in
            guard case .items(let job) = try? Job(decoding: record.value).work else { return false }
            return job.reach == .replies && world.items[job.ids[0].rawValue]?.parent == nil
        }
        return wholeReads <= site.wholeReadsNeeded
            ? nil : "\(wholeReads) whole reads, for \(site.wholeReadsNeeded) needed"
    }

    private func differenceBetweenTopicsAndFiles() -> String? {
        var current: [String: [UInt8]] = [:]
        for (topic, folder) in [(Topic.threads, "hn/threads/"), (.comics, "xkcd/comics/"), (.lists, "")] {
            for (key, value) in broker.lastValues(of: topic) { current[folder + key + ".json"] = value + "\n".bytes }
        }
        // An import and `--store-only` write no files.
        for path in archivedStories.map({ DocumentKey.thread($0).path }) where materializer.files[path] == nil {
            current[path] = nil
        }
        let files = materializer.files.filter { DocumentKey(path: $0.key) != nil }
        return Set(current.keys).union(files.keys).sorted().first { current[$0] != files[$0] }.map {
            "the topics and the files disagree on \($0)"
        }
    }

    private func comments(under parent: Int, depth: Int) -> [[JSONValue]] {
        (world.items[parent]?.kids ?? []).flatMap { id -> [[JSONValue]] in
            let below = comments(under: id, depth: depth + 1)
            let text = text(of: id)
            guard text != nil || !below.isEmpty else { return [] }
            return [[JSONValue(id), JSONValue(parent), JSONValue(depth), .string(CleanText(markup: text ?? "").text)]]
                + below
        }
    }

    private func isPicture(_ path: String?) -> Bool { path.flatMap { materializer.files[$0] } == "GIF89a".bytes }

    /// From its file, or from its topic if it is a thread that has none.
    func document(_ key: DocumentKey) -> JSONValue {
        if let parsed = documents[key] { return parsed }
        let parsed = Self.parse(
            materializer.files[key.path] ?? (key.kind == .thread ? threadRecords[key.recordKey] : nil))
        documents[key] = parsed
        return parsed
    }

    static func essence(of item: JSONValue) -> JSONValue { .array([item["text"], item["parent"], item["depth"]]) }
    static func parse(_ bytes: [UInt8]?) -> JSONValue { (try? JSONValue(parsing: bytes ?? [])) ?? .null }
}
