import Primitives

/// A set of item IDs, kept as the ranges that they form.
package struct IDRanges: Equatable, Sendable {
    /// In rising order. No two overlap or touch.
    package private(set) var ranges: [ClosedRange<Int>] = []

    package init(_ ranges: [ClosedRange<Int>] = []) { for range in ranges { insert(range) } }

    package init(ids: [ItemID]) {
        for id in ids.map(\.rawValue).sorted() {
            if let last = ranges.last, id <= last.upperBound + 1 {
                ranges[ranges.count - 1] = last.lowerBound...id
            } else {
                ranges.append(id...id)
            }
        }
    }

    package var isEmpty: Bool { ranges.isEmpty }
    package var count: Int { ranges.reduce(0) { $0 + $1.count } }

    package func contains(_ id: ItemID) -> Bool {
        ranges[firstIndex(reaching: id.rawValue)...].first?.contains(id.rawValue) == true
    }

    package mutating func insert(_ new: ClosedRange<Int>) {
        let merged = ranges[firstIndex(reaching: new.lowerBound - 1)...].prefix { $0.lowerBound <= new.upperBound + 1 }
        let lower = min(new.lowerBound, merged.first?.lowerBound ?? .max)
        let upper = max(new.upperBound, merged.last?.upperBound ?? .min)
        ranges.replaceSubrange(merged.indices, with: [lower...upper])
    }

    package mutating func formUnion(_ other: IDRanges) { for range in other.ranges { insert(range) } }
    package func subtracting(_ other: IDRanges) -> IDRanges { IDRanges(ranges.flatMap(other.gaps)) }
    package func intersection(_ other: IDRanges) -> IDRanges { subtracting(subtracting(other)) }

    /// With each gap of fewer IDs than this filled in.
    package func bridging(gapsUnder limit: Int) -> IDRanges {
        var bridged = self
        for (lower, upper) in zip(ranges, ranges.dropFirst()) where upper.lowerBound - lower.upperBound <= limit {
            bridged.insert(lower.upperBound...upper.lowerBound)
        }
        return bridged
    }

    /// Its highest IDs, at most so many.
    package func highest(_ count: Int) -> IDRanges {
        var taken: [ClosedRange<Int>] = []
        var room = count
        for range in ranges.reversed() {
            guard room > 0 else { break }
            taken.append(max(range.lowerBound, range.upperBound - room + 1)...range.upperBound)
            room -= range.count
        }
        return IDRanges(taken.reversed())
    }

    /// Every ID, from the top down.
    package var descending: [ItemID] { ranges.reversed().flatMap { $0.reversed().compactMap(ItemID.init) } }

    /// The parts of `span` that the set lacks, in rising order.
    package func gaps(in span: ClosedRange<Int>) -> [ClosedRange<Int>] {
        var gaps: [ClosedRange<Int>] = []
        var next = span.lowerBound
        for range in ranges[firstIndex(reaching: next)...].prefix(while: span.overlaps) {
            if range.lowerBound > next { gaps.append(next...range.lowerBound - 1) }
            next = range.upperBound + 1
        }
        return next <= span.upperBound ? gaps + [next...span.upperBound] : gaps
    }

    /// Of the first range that ends at this number or after it.
    private func firstIndex(reaching number: Int) -> Int { ranges.partitioningIndex { $0.upperBound >= number } }
}
