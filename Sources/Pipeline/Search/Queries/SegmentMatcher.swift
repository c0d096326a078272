import Filter

/// What the index can tell of a filter in one segment.
struct SegmentMatcher {
    /// The filter holds for every slot of `sure`, and for none outside `possible`, which includes those.
    struct Verdict {
        var sure: BitSet
        var possible: BitSet

        init(sure: BitSet, possible: BitSet) {
            self.sure = sure
            self.possible = possible
        }

        init(_ slots: BitSet, isSure: Bool = true) { self.init(sure: isSure ? slots : slots.emptied, possible: slots) }
    }

    let view: ArchiveView
    let segment: Segment

    func verdict(on filter: Filter, among slots: BitSet) throws -> Verdict {
        guard !slots.isEmpty else { return Verdict(slots) }
        switch filter {
        case .all(let parts):
            guard try !parts.contains(where: isRuledOutByExtent) else { return Verdict(slots.emptied) }
            // A column costs time for each slot that is left, so those come last.
            let ordered = parts.filter { !Self.readsColumn($0) } + parts.filter(Self.readsColumn)
            return try ordered.reduce(Verdict(slots)) { soFar, part in
                let next = try verdict(on: part, among: soFar.possible)
                return Verdict(sure: soFar.sure.intersection(next.sure), possible: next.possible)
            }
        case .any(let parts): return try either(parts, among: slots) { try verdict(on: $0, among: slots) }
        case .not(let part):
            let opposite = try verdict(on: part, among: slots)
            return Verdict(sure: slots.subtracting(opposite.possible), possible: slots.subtracting(opposite.sure))
        case .words(let needle, let fields):
            return try either(fields.filter(segment.kind.fields.contains), among: slots) {
                try verdict(onWords: needle, in: $0, among: slots)
            }
        case .by(let name): return try verdict(on: Term(.author, name), among: slots)
        case .to(let name): return try verdict(on: Term(.addressee, name), among: slots)
        case .domain(let name): return try verdict(on: Term(domain: name), isPrefix: true, among: slots)
        case .type(let name) where segment.kind == .comments: return Verdict(name == "comment" ? slots : slots.emptied)
        case .type(let name): return try verdict(on: Term(.type, name), among: slots)
        case .trait(let trait): return try verdict(on: Term(.trait, trait.rawValue), among: slots)
        case .threads(let ids): return Verdict(try narrow(slots, to: ids, in: .thread))
        case .posted(let relation, let period):
            return Verdict(try narrow(slots, to: period.times(relation, at: view.now), in: .time))
        case .number(let quantity, let range): return Verdict(try narrow(slots, to: range, of: quantity))
        }
    }

    private static func readsColumn(_ filter: Filter) -> Bool {
        switch filter {
        case .threads, .posted, .number: true
        case .all, .any, .not, .words, .by, .to, .domain, .type, .trait: false
        }
    }

    /// Items arrive roughly in order, so a date or a thread rules most segments out before any list is read.
    private func isRuledOutByExtent(_ filter: Filter) throws -> Bool {
        func misses(_ name: Column.Name, _ isMet: (ClosedRange<Int>) -> Bool) throws -> Bool {
            try view.index.extent(of: name, in: segment).values.map(isMet) != true
        }
        return switch filter {
        case .threads(let ids): try misses(.thread) { ids.contains(where: $0.contains) }
        case .posted(let relation, let period): try misses(.time, period.times(relation, at: view.now).overlaps)
        case .number(.time, let range): try misses(.time, range.overlaps)
        default: false
        }
    }

    private func either<Part>(_ parts: [Part], among slots: BitSet, judge: (Part) throws -> Verdict) rethrows -> Verdict
    {
        try parts.reduce(Verdict(slots.emptied)) { soFar, part in
            let next = try judge(part)
            return Verdict(sure: soFar.sure.union(next.sure), possible: soFar.possible.union(next.possible))
        }
    }

    /// The index has no positions, so it cannot tell whether several words are in a row.
    private func verdict(onWords needle: [UInt8], in field: Filter.Field, among slots: BitSet) throws -> Verdict {
        let words = needle.split(separator: 0x20)
        var found = Verdict(slots)
        for word in words where !found.possible.isEmpty {
            let isPrefix = word.endIndex == needle.endIndex
            let isInitial = isPrefix && word.count == 1 && field == .text
            let term = Term(isInitial ? .initial : Term.Sort(field), word)
            found = try verdict(on: term, isPrefix: isPrefix, among: found.possible)
        }
        return words.count == 1 ? found : Verdict(found.possible, isSure: false)
    }

    private func verdict(on term: Term, isPrefix: Bool = false, among slots: BitSet) throws -> Verdict {
        let found = try view.index.slots(with: term, isPrefix: isPrefix, in: segment)
        return Verdict(slots.intersection(found), isSure: !term.mayBeCut)
    }

    private func narrow(_ slots: BitSet, to range: ClosedRange<Int>, of quantity: Filter.Quantity) throws -> BitSet {
        switch quantity {
        case .id: try narrow(slots, to: range, in: .id)
        case .time: try narrow(slots, to: range, in: .time)
        case .parent: try narrow(slots, to: range, in: .parent)
        case .depth: try narrow(slots, to: range, in: .depth)
        case .score: try narrow(slots, to: range, in: .score)
        case .comments: try narrow(slots, to: range, in: .comments)
        case .rank: try narrow(slots, to: Set(view.ranks().filter { range.contains($0.value) }.keys), in: .id)
        }
    }

    /// A column's extent settles most segments without the column.
    private func narrow(_ slots: BitSet, to range: ClosedRange<Int>, in name: Column.Name) throws -> BitSet {
        let extent = try view.index.extent(of: name, in: segment)
        guard let values = extent.values, values.overlaps(range) else { return slots.emptied }
        if !extent.hasGaps, values.clamped(to: range) == values { return slots }
        return try view.index.column(name, of: segment).filter(slots) { range.contains($0) }
    }

    private func narrow(_ slots: BitSet, to ids: Set<Int>, in name: Column.Name) throws -> BitSet {
        guard let values = try view.index.extent(of: name, in: segment).values else { return slots.emptied }
        let near = ids.lazy.filter(values.contains)
        guard let low = near.min(), let high = near.max() else { return slots.emptied }
        return try view.index.column(name, of: segment).filter(slots) { low <= $0 && $0 <= high && ids.contains($0) }
    }
}
