import Basics
import HTTPTypes
import MachineCore
import Messages
import TestSupport
import Testing

@testable import Feeds

struct FeedTests {
    private func feed(_ more: String = "", environment: [String: String] = [:]) throws -> FeedDefinition {
        try FeedsFile.parse(
            "{\"name\": \"f\", \"url\": \"https://e.test/api/f\"\(more)}".bytes, path: "f.json",
            environment: environment)[0]
    }

    private func entries(_ body: String, _ more: String = "") throws -> (entries: [RawEntry], skipped: Int) {
        let (page, skipped, _) = try feed(more).read(HTTPResponse(body: body.bytes))
        return (page.entries, skipped)
    }

    @Test(arguments: [
        (
            #"[{"name": "a", "url": "http://e.test", "titel": "t"}]"#,
            #"feed "a": unknown key "titel". Did you mean "title"?"#
        ),
        (#"[{"name": "../a", "url": "http://e.test"}]"#, #"feed "../a": "name" must be made of letters"#),
        (
            #"[{"name": "a", "url": "http://e.test"}, {"name": "A", "url": "http://e.test"}]"#,
            #"feed "A": its name is used twice"#
        ),
        (#"[{"name": "a", "url": "ftp://e.test"}]"#, #"feed "a": "url" must be an http or https URL"#),
        (#"[{"url": "http://e.test"}]"#, #"feed 1: it has no "name""#),
        (#"[{"name": "a", "url": "http://e.test", "interval": 0}]"#, #"feed "a": "interval" must be"#),
        (
            #"{"name": "a", "url": "http://e.test", "headers": {"X": "${KEY}"}}"#,
            #"feed "a": it needs the environment variable KEY"#
        ),
        (#"{"name": "a", "url": "http://e.test", "headers": {"X": "a\nb"}}"#, #"feed "a": the header X"#),
        (#"{"name": "a", "url": "${BASE}/a"}"#, #"feed "a": the scheme, host and port of "url" must be written out"#),
        (#"{"name": "a", "url": "http://${HOST}/a"}"#, #"feed "a": the scheme, host and port of "url" must be"#),
        ("[{\"name\": \"a\",\n}]", "expected a key in double quotes at line 2, column 1"),
    ])
    func `a mistake in the file is named`(file: String, message: String) {
        let failure = #expect(throws: Failure.self) {
            try FeedsFile.parse(file.bytes, path: "f.json", environment: [:])
        }
        #expect(
            failure?.kind == .usage && failure?.cause.hasPrefix("--feeds f.json: \(message)") == true,
            "\(failure?.cause ?? "")")
    }

    @Test func `IDs keep their digits, and entries with none or a repeat are skipped`() throws {
        let (entries, skipped) = try entries(
            #"[{"id": 123456789012345678901234567890}, {}, {"id": "7"}, {"id": 7}, 5]"#)
        #expect(entries.map(\.id) == ["123456789012345678901234567890", "7"] && skipped == 3)
    }

    @Test func `paths reach into objects and lists, and an absent field is null`() throws {
        let mapping =
            #", "items": "data.all", "image": "pics.0", "image_base": "https://cdn.test/img", "fields": {"a": "x.y", "b": "no.such", "c": "k.k"}"#
        let entry = try entries(
            #"{"data": {"all": [{"id": 1, "pics": ["a b/å.png"], "x": {"y": 1.50}, "k.k": true}]}}"#, mapping
        ).entries[0]
        #expect(entry.fields == #"{"a":1.50,"b":null,"c":true}"#)
        #expect(entry.imageURL?.lowercased() == "https://cdn.test/img/a%20b/%c3%a5.png")
    }

    @Test func `a reply with no list says what was there`() {
        let failure = #expect(throws: ReadFailure.self) {
            try entries(#"{"error": "x", "items": 3}"#, #", "items": "items""#)
        }
        #expect(
            failure?.reason
                == #"found a number at "items", not a list; the reply is an object with the keys error, items"#)
    }

    @Test func `headers go only to the feed's own origin, and pictures come only from named ones`() throws {
        let feed = try feed(
            #", "headers": {"Key": "Bearer ${K}"}, "image_origins": ["https://cdn.test"]"#, environment: ["K": "secret"]
        )
        func headers(_ resource: Resource, redirectedTo target: String? = nil) throws -> [String] {
            try sites(feeds: [feed]).request(for: resource, from: feed, redirectedTo: target).headers
        }
        let page = Resource.document(.feed(FeedJob(slug("f"))))
        #expect(try headers(page) == ["Key: Bearer secret"])
        #expect(try headers(page, redirectedTo: "https://cdn.test/").isEmpty)
        #expect(try headers(.picture(url: "https://cdn.test/a")).isEmpty)
        #expect(throws: ReadFailure.self) { try headers(.picture(url: "http://cdn.test/a")) }
    }

    @Test func `a secret is escaped in the URL and hidden in entries, and a plain query is no secret`() throws {
        let file = #"{"name": "f", "url": "https://e.test/f?kind=bicycles&key=${K}", "title": "t", "image": "i"}"#
        let feed = try FeedsFile.parse(file.bytes, path: "f.json", environment: ["K": "abc/def+ghi"])[0]
        let body = #"[{"id": 1, "t": "kind=bicycles abc/def+ghi abc%2Fdef%2Bghi", "i": "a.png"}]"#
        let page = try feed.read(HTTPResponse(body: body.bytes)).page
        #expect(feed.url.text.lowercased().hasSuffix("key=abc%2fdef%2bghi"))
        #expect(page.entries[0].title == "kind=bicycles [hidden] [hidden]")
        #expect(page.entries[0].imageURL == "https://e.test/a.png")
    }

    @Test(arguments: [nil, ["K": "secret"]])
    func `pictures are never resolved against a path that holds a secret`(environment: [String: String]?) {
        let file = #"{"name": "f", "url": "https://e.test/${K}/f", "image": "i"}"#
        let failure = #expect(throws: Failure.self) {
            try FeedsFile.parse(file.bytes, path: "f", environment: environment)
        }
        #expect(failure?.cause.contains("image_base") == true)
    }

    @Test func `a path that leads nowhere in any entry is pointed out`() throws {
        let body = #"[{"id": 1, "title": "a"}, {"id": 2, "body": "b"}]"#
        let reply = try feed(#", "title": "titel", "text": "body""#).read(HTTPResponse(body: body.bytes))
        #expect(reply.hint == #"no entry has a value at "titel"; the first is an object with the keys id, title"#)
    }

    @Test func `an edited definition makes the next poll unconditional`() throws {
        let (old, new) = (try feed(), try feed(#", "title": "t""#))
        let validators = Validators(entityTag: "\"1\"", lastModified: "then", definition: old.digest)
        let resource = Resource.document(.feed(FeedJob(slug("f"), validators: validators)))
        #expect(
            old.request(for: resource).headers == [
                "If-None-Match: \"1\"", "If-Modified-Since: then",
            ])
        #expect(new.request(for: resource).headers.isEmpty)
    }

    @Test(arguments: seeds)
    func `any JSON is mapped to entries with distinct IDs, or refused`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let feed = try feed(#", "id": "k\"0", "title": "k\"1.0", "image": "k\"2", "fields": {"x": "k\"3"}"#)
        for _ in 0..<50 {
            let elements = (0..<6).map { _ in Fuzzing.json(&random) }
            guard let (page, skipped, _) = try? feed.read(HTTPResponse(body: elements.jsonBytes)) else {
                continue
            }
            #expect(Set(page.entries.map(\.id.bytes)).count + skipped == elements.count)
            #expect(page.entries.allSatisfy { $0.imageURL?.hasPrefix("http") ?? true })
        }
    }

    @Test(arguments: [
        ("Swift UI", "swift-ui"), ("c++", "c"), ("\"a phrase\"", "a-phrase"), ("東京", "東京"), ("../x", "x"),
    ])
    func `a query gets a usable file name`(query: String, name: String) {
        #expect(Slug(query: query).description == name)
    }

    @Test(arguments: ["+++", String(repeating: "東", count: 170)])
    func `so does a query with no letters, or too many`(query: String) {
        #expect(Slug(Slug(query: query).description) != nil)
    }
}
