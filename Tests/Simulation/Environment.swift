import DemoUpstream
import HTTPClient
import HTTPServer
import Kafka
import Messages
import Support

/// Thrown by a simulated port to end its worker then and there.
struct Crash: Error {}

/// The clock, the dice, the broker and upstream, which every simulated worker shares.
final class Environment {
    static let start = Moment(microseconds: 1_800_000_000_000_000)

    let topics = Topics(prefix: "sim", partitions: 4)
    var random: SeededRandom
    var now = start
    var world: DemoWorld
    /// While this is on, anything may fail.
    var isStormy = true
    var upstreamDownUntil = start
    /// Items that answer null for now.
    var hidden = Set<Int>()

    private(set) var logs: [TopicPartition: [Received]] = [:]
    /// The first offset of each partition that retention has left.
    var logStarts: [TopicPartition: Offset] = [:]
    var committed: [TopicPartition: Offset] = [:]
    /// Every record that the broker ever took, as a consumer that never fell behind has seen them.
    private(set) var history: [Record] = []

    init(seed: UInt64) {
        random = SeededRandom(seed: seed)
        world = DemoWorld(seed: seed, time: Self.start.unixSeconds)
    }

    func strikes(_ probability: Double) -> Bool { isStormy && random.chance(probability) }

    func append(_ record: Record) {
        let count = Topic.allCases.first { topics[$0] == record.topic }.map(topics.partitions) ?? 1
        let source = TopicPartition(
            record.topic, record.partition ?? Int(Digest(of: record.key ?? []).low % UInt64(count)))
        let offset = logs[source]?.count ?? 0
        logs[source, default: []].append(Received(source: source, offset: offset, key: record.key, value: record.value))
        history.append(record)
    }

    func records(in source: TopicPartition, from offset: Offset) -> ArraySlice<Received> {
        logs[source, default: []].dropFirst(max(offset, logStarts[source] ?? 0))
    }

    func wipeBroker() { (logs, logStarts, committed) = ([:], [:], [:]) }

    func answer(_ request: HTTPRequest) -> HTTPResult {
        guard now >= upstreamDownUntil else { return .failure(.unreachable("down")) }
        if strikes(0.05) {
            return random.pick([
                .failure(.broken("reset")), .success(HTTPResponse(status: 503)),
                .success(HTTPResponse(body: "null".bytes)),
                .success(HTTPResponse(body: "<html>Sign in".bytes)),
                .success(HTTPResponse(status: 429, retryAfter: .seconds(1))),
            ])
        }
        let asked = Request(path: request.url.removingPrefix(DemoWorld.origin) ?? "")
        if let id = asked.path.last.flatMap({ Int($0.dropLast(5)) }), hidden.contains(id) {
            return .success(HTTPResponse(body: "null".bytes))
        }
        // Drawing a real picture would take longer than the rest of the run.
        if asked.path.starts(with: ["xkcd", "comics"]) { return .success(HTTPResponse(body: "GIF89a".bytes)) }
        let response = world.respond(to: asked)
        guard case .bytes(let body) = response.body else { return .failure(.broken("a stream")) }
        return .success(HTTPResponse(status: response.status, body: body))
    }
}
