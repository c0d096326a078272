import ThreadmillDocuments

/// A condition on an item, as a tree. One language serves exports, alerts and `tail`; docs/filters.md describes it.
package indirect enum Filter: Equatable, Sendable {
    package enum Quantity: String, CaseIterable, Sendable {
        case score, comments, depth, rank
    }

    /// With no parts, it holds for every item.
    case all([Filter])
    case any([Filter])
    case not(Filter)
    /// As ``Words`` folds them. They end in a space, unless the last is a prefix.
    case words([UInt8], inTitleOnly: Bool)
    /// Names are in lower case.
    case by(String)
    case to(String)
    case domain(String)
    case type(String)
    case thread(Int)
    case item(Int)
    case number(Quantity, ClosedRange<Int>)
    case after(Timestamp)
    case before(Timestamp)

    /// The ranges that its terms on this quantity ask for.
    package func ranges(of quantity: Quantity) -> [ClosedRange<Int>] {
        switch self {
        case .all(let parts), .any(let parts): parts.flatMap { $0.ranges(of: quantity) }
        case .not(let part): part.ranges(of: quantity)
        case .number(let own, let range): own == quantity ? [range] : []
        case .words, .by, .to, .domain, .type, .thread, .item, .after, .before: []
        }
    }

    /// Whether a story can come to match by votes, comments or its rank.
    package var watchesNumbers: Bool { [Quantity.score, .comments, .rank].contains { !ranges(of: $0).isEmpty } }
}
