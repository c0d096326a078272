import Kafka
import Messages
import Support

/// What other services ask for on `requests`. Those beyond the rate wait in Kafka; none is dropped.
struct RequestDesk: Sendable {
    static let perSecond = 5
    static let burst = 100
    /// Threads and comics that can be followed by request at one time.
    static let maxFollowed = 2000
    static let lifetime = Duration.days(1)
    static let maxInbox = 500
    static let maxRequestBytes = 2048

    enum Decision: Equatable {
        case granted(Subject)
        case refused(String)
    }

    private var inbox: [Received] = []
    /// The moment up to which the allowance is spent.
    private var spentUntil = Moment.distantPast
    private(set) var expiries: [Subject: Moment] = [:]

    private static let spacing = Duration.seconds(1) / perSecond

    var isIdle: Bool { inbox.isEmpty }
    var isFull: Bool { inbox.count >= Self.maxInbox }
    var nextDue: Moment { inbox.isEmpty ? .distantFuture : spentUntil + Self.spacing }

    var threads: [ItemID] { expiries.keys.compactMap { if case .thread(let id) = $0 { id } else { nil } }.sorted() }
    var comics: [ComicID] { expiries.keys.compactMap { if case .comic(let id) = $0 { id } else { nil } }.sorted() }

    mutating func receive(_ record: Received) { inbox.append(record) }

    mutating func restore(_ stored: [Subject: Moment], at now: Moment) {
        expiries.merge(stored.filter { $0.value > now }, uniquingKeysWith: max)
    }

    /// Says whether any request has run out.
    mutating func expire(at now: Moment) -> Bool {
        let count = expiries.count
        expiries = expiries.filter { $0.value > now }
        return expiries.count < count
    }

    mutating func takeNext(at now: Moment) -> (record: Received, decision: Decision)? {
        guard now >= nextDue else { return nil }
        let record = inbox.removeFirst()
        guard let bytes = record.value, bytes.count <= Self.maxRequestBytes,
            let subject = Subject(request: String(utf8: bytes))
        else {
            return (
                record,
                .refused("it is not a story's ID or URL, hn:ID, or xkcd:NUMBER up to \(ComicID.range.upperBound)")
            )
        }
        // Junk and repeats cause no reads, so they are free.
        if expiries[subject] == nil {
            guard expiries.count < Self.maxFollowed else {
                return (record, .refused("\(Self.maxFollowed) requests are being followed already; replay it later"))
            }
            spentUntil = max(spentUntil, now - Self.spacing * Self.burst) + Self.spacing
        }
        expiries[subject] = now + Self.lifetime
        return (record, .granted(subject))
    }
}
