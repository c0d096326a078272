import DemoUpstream
import JSON
import Kafka
import Markup
import Messages
import OutputFolder
import Support

/// Holds what the pipeline left to what upstream has. It works the answer out by itself, with plain recursion.
struct Audit {
    let environment: Environment
    let materializer: SimulatedMaterializer
    let retains: Bool

    private var world: DemoWorld { environment.world }

    func differenceFromUpstream() -> String? {
        for story in world.top {
            let file = document(.thread(story))
            guard file["complete"] == .bool(true), file["followed"] == .bool(true) else {
                return "thread \(story) is absent, incomplete or unfollowed"
            }
            guard file["score"].int == world.items[story]?.score else { return "thread \(story) has an old score" }
            let found = file["comments"].elements?.map { [$0["id"], $0["parent"], $0["depth"], $0["text"]] }
            let wanted = comments(under: story, depth: 0)
            guard found != wanted else { continue }
            let first = zip(wanted + [[]], (found ?? []) + [[]]).first { $0 != $1 }
            return
                "thread \(story) has \(first?.1.jsonText.abridged(to: 60) ?? "") for \(first?.0.jsonText.abridged(to: 60) ?? "")"
        }
        for case .thread(let story) in materializer.files.keys.compactMap(DocumentKey.init(path:)).sorted()
        where !world.top.contains(story) {
            guard !retains, document(.thread(story))["followed"] == .bool(false) else {
                return "thread \(story) should have been let go"
            }
        }
        let listed = document(.list("top"))["stories"].elements?.map { [$0["id"].int, $0["score"].int] }
        guard listed == world.top.map({ [$0, world.items[$0]?.score] }) else { return "the list is wrong" }
        guard document(.comicIndex)["comics"].elements?.count == world.comics, materializer.exists("xkcd/images/1.png")
        else { return "a comic or its picture is absent: \(document(.comic(1)).jsonText.abridged(to: 400))" }
        return differenceBetweenTopicsAndFiles()
    }

    func missingDeadLetter(of junk: [[UInt8]]) -> String? {
        let kept = Set(published(on: .deadLetters).compactMap(\.value))
        return junk.first { !kept.contains($0) }.map { "\(String(utf8: $0)) is not among the dead letters" }
    }

    /// What must hold of the whole run, and not only of its end.
    func flawInHistory() -> String? {
        var latest: [[UInt8]?: (revision: Int, score: Int, bytes: [UInt8])] = [:]
        for record in published(on: .threads) {
            guard let bytes = record.value else { continue }
            let json = parse(bytes)
            let next = (revision: json["revision"].int ?? 0, score: json["score"].int ?? 0, bytes: bytes)
            guard let last = latest.updateValue(next, forKey: record.key) else { continue }
            guard next.revision > last.revision || next.bytes == last.bytes else {
                return "a revision of \(json["id"].jsonText) fell or was reused"
            }
            // Scores only ever rise here.
            guard next.score >= last.score else { return "an old read of \(json["id"].jsonText) undid a newer one" }
        }
        return flawInEvents()
    }

    private func flawInEvents() -> String? {
        var (seen, replayed): ([String?: [UInt8]?], [Int: [Int: JSONValue]]) = ([:], [:])
        for record in published(on: .changes) {
            let event = parse(record.value)
            if let twin = seen.updateValue(record.value, forKey: event["event_id"].string) {
                guard twin == record.value else { return "two events share an ID" }
                continue
            }
            let (thread, item) = (event["thread"]["id"].int ?? 0, event["item"]["id"].int ?? 0)
            let wasLive = replayed[thread]?[item] != nil
            switch event["kind"].string {
            case "added" where !wasLive, "edited" where wasLive:
                replayed[thread, default: [:]][item] = event["item"]["text"]
            case "removed" where wasLive: replayed[thread]?[item] = nil
            case "expired": replayed[thread] = nil
            default: return "a false event: \(event.jsonText.abridged(to: 200))"
            }
        }
        for thread in Set(replayed.keys).union(world.top).sorted() {
            let file = document(.thread(thread))
            let live = ([file] + (file["comments"].elements ?? [])).filter { $0["state"] == .string("live") }
            guard
                Dictionary(uniqueKeysWithValues: live.map { ($0["id"].int ?? 0, $0["text"]) }) == replayed[thread]
                    ?? [:]
            else { return "the events of \(thread) do not replay to its live items" }
        }
        return nil
    }

    private func differenceBetweenTopicsAndFiles() -> String? {
        var current: [String: [UInt8]] = [:]
        for (topic, folder) in [(Topic.threads, "hn/threads/"), (.comics, "xkcd/comics/"), (.lists, "")] {
            for record in environment.topics.all(topic).flatMap({ environment.records(in: $0, from: 0) }) {
                current[folder + String(utf8: record.key ?? []) + ".json"] = record.value
            }
        }
        return current == materializer.files.filter { DocumentKey(path: $0.key) != nil }
            ? nil : "the topics and the files disagree"
    }

    private func comments(under parent: Int, depth: Int) -> [[JSONValue]] {
        (world.items[parent]?.kids ?? []).flatMap { id -> [[JSONValue]] in
            let (below, text) = (
                comments(under: id, depth: depth + 1), world.items[id]?.isDeleted == true ? nil : world.items[id]?.text
            )
            guard text != nil || !below.isEmpty else { return [] }
            return [[JSONValue(id), JSONValue(parent), JSONValue(depth), .string(CleanText(markup: text ?? "").text)]]
                + below
        }
    }

    private func published(on topic: Topic) -> [Record] {
        let name = environment.topics[topic]
        return environment.history.filter { $0.topic == name }
    }

    private func document(_ key: DocumentKey) -> JSONValue { parse(materializer.files[key.path]) }
    private func parse(_ bytes: [UInt8]?) -> JSONValue { (try? JSONValue(parsing: bytes ?? [])) ?? .null }
}
