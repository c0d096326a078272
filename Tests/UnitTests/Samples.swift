import Driver
import HTTPClient
import Kafka
import Messages
import Support
import Upstream

/// Seeds for a property test. Swift Testing prints the one that fails.
let seeds = Array(UInt64(0)..<20)
let t0 = Moment(microseconds: 1_800_000_000_000_000)
let topics = Topics(prefix: "t", partitions: 1)

func at(_ seconds: Double) -> Moment { t0 + .seconds(seconds) }

extension ItemID: ExpressibleByIntegerLiteral {
    package init(integerLiteral value: Int) { self = ItemID(value)! }
}

extension ComicID: ExpressibleByIntegerLiteral {
    package init(integerLiteral value: Int) { self = ComicID(value)! }
}

func slug(_ name: String) -> Slug { Slug(name)! }
func address(_ url: String) -> WebAddress { WebAddress(url)! }

func item(_ id: ItemID, kids: [ItemID] = [], text: String? = "text", parent: ItemID? = nil, readAt: Moment = t0) -> Item
{
    var item = Item(id: id, readAt: readAt)
    (item.kids, item.text, item.parent) = (kids, text, parent)
    return item
}

func read(
    _ items: [Item], root: ItemID = 1, isWhole: Bool = true, failures: [ItemID: String] = [:],
    following: Following = Following(true, at: t0)
) -> ThreadRead {
    ThreadRead(root: root, isWhole: isWhole, following: following, items: items, failures: failures)
}

func received(_ record: Record, offset: Offset) -> Received {
    Received(
        source: TopicPartition(record.topic, record.partition ?? 0), offset: offset, key: record.key,
        value: record.value)
}

extension [Action] {
    var reads: [Read] { compactMap { if case .read(let read) = $0 { read } else { nil } } }
    var records: [Record] { compactMap { if case .publish(let record, _) = $0 { record } else { nil } } }
    var tokens: [Int] { compactMap { if case .publish(_, let token) = $0 { token } else { nil } } }
    var commits: [Offset] { compactMap { if case .commit(_, let next) = $0 { next } else { nil } } }
    var letters: [DeadLetter] { compactMap { if case .setAside(let letter, _) = $0 { letter } else { nil } } }
    var jobs: [Job.Order] { records.compactMap { try? Job(decoding: $0.value).order } }
    var holds: Int { count { if case .hold = $0 { true } else { false } } }
}
