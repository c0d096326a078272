import JSON
import Model
import Primitives
import Testing
import ThreadmillDocuments

@testable import Sites

struct DumpRowTests {
    enum Spelling: CaseIterable {
        case clickHouse, openIndex, bigQuery, api
    }

    private func parse(_ line: String) throws -> Item { try Item(dumpRow: JSONValue(parsing: line.bytes)) }

    /// An item as the site really gives one of its type.
    private func likelyItem(_ random: inout SeededRandom) -> Item {
        func id() -> ItemID { ItemID(random.number(in: 1...50_000_000))! }
        var item = Item(id: id())
        let type = random.pick(["story", "comment", "poll", "pollopt", "job"])
        item.type = type
        item.by = random.pick(["ada", "1234"])
        item.unixTime = random.number(in: 1_160_000_000...1_800_000_000)
        item.text = random.pick([nil, "a &amp; <i>b</i><p>東京", "0"])
        item.isDead = random.chance(0.2)
        if type == "comment" { item.parent = id() } else { item.score = random.pick([0, 1, 6015]) }
        if type == "pollopt" { item.poll = id() } else { item.kids = (0..<random.number(in: 0...3)).map { _ in id() } }
        if type == "poll" { item.parts = [id(), id()] }
        if type == "story" || type == "poll" { item.descendants = random.pick([0, -1, 976]) }
        if item.isStory {
            item.title = random.pick(["1984", "Kelp"])
            item.url = random.pick([nil, "https://e.test/"])
        }
        return random.chance(0.1) ? item.erased : item
    }

    private func row(of item: Item, in spelling: Spelling, _ random: inout SeededRandom) -> JSONValue {
        let isQuoted = random.chance(0.5)
        func number(_ value: Int?) -> JSONValue { isQuoted ? JSONValue(value.map(String.init)) : JSONValue(value) }
        func list(_ ids: [ItemID]) -> JSONValue { .array(ids.map { number($0.rawValue) }) }
        func clock(aheadByHours hours: Int) -> String {
            String(
                Timestamp(unixSeconds: item.unixTime! + hours * 3600).description.dropLast().replacing("T", with: " "))
        }
        let withoutNulls = JSONValue.fields([
            "id": number(item.id.rawValue), "deleted": JSONValue(item.isDeleted ? 1 : 0), "type": JSONValue(item.type),
            "by": .string(item.by ?? ""), "time": .string(clock(aheadByHours: 0)), "text": .string(item.text ?? ""),
            "dead": JSONValue(item.isDead ? 1 : 0), "parent": number(item.parent?.rawValue ?? 0),
            "poll": number(item.poll?.rawValue ?? 0), "kids": list(item.kids), "url": .string(item.url ?? ""),
            "score": number(item.score ?? 0), "title": .string(item.title ?? ""), "parts": list(item.parts),
            "descendants": number(item.descendants ?? 0),
        ])
        switch spelling {
        case .api: return item.upstreamJSON
        case .clickHouse: return withoutNulls.setting("update_time", to: .string("2026-01-02 03:04:05"))
        case .openIndex:
            let (hours, zone) = random.pick([(-4, "-04"), (0, "+00"), (9, "+09")])
            let type = ["story", "comment", "poll", "pollopt", "job"].firstIndex { $0 == item.type }.map { $0 + 1 }
            return withoutNulls.setting("type", to: JSONValue(type)).setting("words", to: .array([.string("a")]))
                .setting("time", to: .string(clock(aheadByHours: hours) + zone))
        case .bigQuery:
            let row = JSONValue.fields([
                "title": JSONValue(item.title), "url": JSONValue(item.url), "text": JSONValue(item.text),
                "dead": item.isDead ? .bool(true) : .null, "by": JSONValue(item.by), "score": number(item.score),
                "time": number(item.unixTime), "timestamp": .string(clock(aheadByHours: 0) + " UTC"),
                "type": JSONValue(item.type), "id": number(item.id.rawValue), "parent": number(item.parent?.rawValue),
                "descendants": number(item.descendants), "ranking": number(3),
                "deleted": item.isDeleted ? .bool(true) : .null,
            ])
            return random.chance(0.5) ? row : .object(row.members!.filter { $0.value != .null })
        }
    }

    @Test(arguments: Spelling.allCases, seeds.prefix(5))
    func `each public dump's row gives the item as the site had it`(spelling: Spelling, seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        for _ in 0..<100 {
            var wanted = likelyItem(&random)
            let line = row(of: wanted, in: spelling, &random).jsonText
            if spelling == .bigQuery {
                wanted.kids = []
                wanted.parts = []
                wanted.poll = nil
            }
            #expect(try parse(line) == wanted, "\(line)")
        }
    }

    @Test(arguments: seeds)
    func `a raw export's row is imported as the same row`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        for _ in 0..<50 {
            var item = Item.random(ItemID(random.number(in: 1...99))!, &random)
            // A row with unknown fields and no time is taken for other data.
            if item.otherFields != nil { item.unixTime = 5 }
            let line = item.upstreamJSON.jsonText
            #expect(try parse(line).isIdentical(to: item), "\(line)")
        }
    }

    @Test(arguments: [
        #"{"id":1}"#, #"{"deleted":true,"id":1}"#, #"{"id":1,"kids":[],"time":5,"url":""}"#,
        #"{"dead":false,"id":1,"kids":[2,null],"new":{"a":[1.50]},"parts":[],"time":5,"title":5}"#,
    ])
    func `an odd reply of the site is imported as it is read`(line: String) throws {
        #expect(try parse(line) == HackerNews.item(1, from: JSONValue(parsing: line.bytes)))
        #expect(try parse(line).upstreamJSON.jsonText == line)
    }

    @Test(arguments: [
        "1744978965", "1744978965000", "1744978965.0", #""1744978965""#, #""2025-04-18 12:22:45""#,
        #""2025-04-18 08:22:45-04""#, #""2025-04-18 17:52:45+05:30""#, #""2025-04-18T12:22:45.000Z""#,
    ])
    func `a time is read in each form that the tools write`(time: String) throws {
        #expect(try parse(#"{"id": 1, "time": \#(time)}"#).unixTime == 1_744_978_965)
    }

    @Test(arguments: [
        ("[1]", "is a list, and not an object"), ("null", "is null"), (#"{"by": "ada"}"#, #"has no "id""#),
        (#"{"id": 0}"#, #"has an "id" that"#), (#"{"id": "x"}"#, #"has an "id" that"#),
        (#"{"id": 1.5}"#, #"has an "id" that"#), (#"{"id": 1, "kids": "2,3"}"#, #"has "kids" that"#),
        (#"{"id": 1, "type": 6}"#, #"has the unknown "type" 6"#),
        (#"{"id": 1, "dead": 0, "type": "comment."}"#, #"has a "type" that is none of story"#),
        (#"{"id": 1, "time": "noon"}"#, #"has a "time" that"#),
        (#"{"id": 1, "dead": "maybe"}"#, #"has a "dead" that"#), (#"{"id": 1, "price": 3}"#, #"has no "time""#),
        (#"{"schema": 1, "kind": "removal", "id": 1}"#, "is a removal"),
    ])
    func `a line that is no item says what it lacks`(line: String, reason: String) throws {
        let error = try #require(throws: DumpRowError.self) { try parse(line) }
        guard case .noItem(let given) = error else { throw error }
        #expect(given.hasPrefix(reason))
    }
}
