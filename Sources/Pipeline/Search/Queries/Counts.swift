import Filter
import JSON
import Model
import Primitives
import Store
import ThreadmillDocuments

/// Exact counts of the items that match a filter.
package struct Counts: Equatable, Sendable {
    package enum Key: String, CaseIterable, Sendable {
        case day, month, year, author, domain, thread
    }

    package struct Row: Equatable, Sendable {
        package let key: String
        package let count: Int
        /// For a thread.
        package var title: String?
    }

    /// With the empty ones. Only a wrong `time` makes a span this long.
    package static let maxPeriods = 20_000

    /// Of rows that are not periods.
    package static let defaultLimit = 20
    package static let maxLimit = 10_000

    package let key: Key
    /// With the items that lack the key, and those of the rows past the limit.
    package let total: Int
    package let rows: [Row]

    package var json: JSONValue {
        let counts = rows.map { row in
            let count = JSONValue.fields(["key": .string(row.key), "count": JSONValue(row.count)])
            return key == .thread ? count.setting("title", to: JSONValue(row.title)) : count
        }
        return .fields(["by": .string(key.rawValue), "total": JSONValue(total), "counts": .array(counts)])
    }
}

extension ArchiveView {
    package func count(of filter: Filter) throws -> Int { try Selection(exactly: filter, in: self).sureCount }

    /// Periods are in UTC and in order, with the empty ones between. Other keys go by falling count, up to the limit.
    package func counts(of filter: Filter, by key: Counts.Key, limit: Int) throws -> Counts {
        let selection = try Selection(exactly: filter, in: self)
        let rows =
            switch key {
            case .day: try periods(of: selection, named: key, keyLength: "2024-03-01".count)
            case .month: try periods(of: selection, named: key, keyLength: "2024-03".count)
            case .year: try periods(of: selection, named: key, keyLength: "2024".count)
            case .author: try leadingTerms(.author, of: selection, limit: limit, spelling: \.by)
            case .domain: try leadingTerms(.domain, of: selection, limit: limit, spelling: \.domain)
            case .thread: try leadingThreads(of: selection, limit: limit)
            }
        return Counts(key: key, total: selection.sureCount, rows: rows)
    }

    /// A period's key is how the timestamps within it start.
    private func periods(of selection: Selection, named name: Counts.Key, keyLength: Int) throws -> [Counts.Row] {
        func key(ofDay day: Int) -> String { String(Timestamp(unixSeconds: day * 86400).description.prefix(keyLength)) }
        func day(of time: Int) -> Int { (time < 0 ? time - 86399 : time) / 86400 }
        // Items arrive roughly in order, so most segments lie within one month, and their times need not be read.
        var rest = selection
        let wholes = try rest.removeParts(whoseValuesOf: .time) {
            key(ofDay: day(of: $0.lowerBound)) == key(ofDay: day(of: $0.upperBound))
        }
        var days = try rest.tally(.time, groupedBy: day)
        for (time, count) in wholes where count > 0 { days[day(of: time), default: 0] += count }
        guard let first = days.keys.min(), let last = days.keys.max() else { return [] }
        // A step that is no longer than any month meets each period.
        let step = name == .day ? 1 : 28
        let keys = (Array(stride(from: first, to: last, by: step).prefix(Counts.maxPeriods * 14)) + [last])
            .map(key(ofDay:)).withoutRepeats()
        guard keys.count <= Counts.maxPeriods else {
            throw Failure(
                .usage,
                cause: "The matches span more than \(Counts.maxPeriods.counting(name.rawValue)), "
                    + "from \(key(ofDay: first)) to \(key(ofDay: last)).",
                remedy: "Narrow them with after: and before:, or count by a longer period.")
        }
        let counts = Dictionary(days.map { (key(ofDay: $0.key), $0.value) }, uniquingKeysWith: +)
        return keys.map { Counts.Row(key: $0, count: counts[$0] ?? 0) }
    }

    private func leadingThreads(of selection: Selection, limit: Int) throws -> [Counts.Row] {
        try selection.tally(.thread) { $0 }.sorted { ($0.value, $0.key) > ($1.value, $1.key) }.prefix(limit).map {
            let story = try ItemID($0.key).flatMap(store.row)?.item
            return Counts.Row(key: String($0.key), count: $0.value, title: StoryHeading(story, commentCount: nil).title)
        }
    }

    /// A term is folded, so each row's key is taken from one of its items.
    private func leadingTerms(
        _ sort: Term.Sort, of selection: Selection, limit: Int, spelling: (ItemRecord) -> String?
    ) throws -> [Counts.Row] {
        var tallies: [Digest: (count: Int, sample: Int, key: [UInt8])] = [:]
        for part in selection.parts {
            try checkDeadline()
            let ids = try index.column(.id, of: part.segment)
            try index.scanPostings(of: Term(sort, ""), isPrefix: true, in: part.segment) { key, list in
                var count = 0
                var sample = 0
                try PostingList.forEachSlot(in: list, limit: part.segment.slots) { slot in
                    guard part.sure.contains(slot) else { return }
                    count += 1
                    sample = slot
                }
                if count > 0 { tallies[Digest(of: key), default: (0, ids[sample] ?? 0, Array(key))].count += count }
            }
        }
        let least = tallies.values.map(\.count).sorted(by: >).prefix(limit).last ?? 0
        let leaders = tallies.values.filter { $0.count >= least }.sorted {
            $0.count == $1.count ? $0.key.lexicographicallyPrecedes($1.key) : $0.count > $1.count
        }
        return try leaders.prefix(limit).map { tally in
            let key = tally.key
            let folded = sort == .domain ? Array(key.dropFirst().reversed().dropFirst()) : Array(key.dropFirst())
            let spelled = try item(tally.sample).flatMap { spelling($0.record) }
            return Counts.Row(key: spelled ?? String(utf8: folded), count: tally.count)
        }
    }
}

extension Selection {
    /// How many sure items there are in each group of a column's values.
    @inline(__always) func tally(_ name: Column.Name, groupedBy group: (Int) -> Int) throws -> [Int: Int] {
        var counts: [Int: Int] = [:]
        // Neighbours are mostly of one group, and a run of them costs one look-up.
        var run = (group: 0, length: 0)
        try forEachValue(of: name) { value in
            let next = group(value)
            if next != run.group, run.length > 0 {
                counts[run.group, default: 0] += run.length
                run.length = 0
            }
            run.group = next
            run.length += 1
        }
        if run.length > 0 { counts[run.group, default: 0] += run.length }
        return counts
    }
}
