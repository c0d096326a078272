import Filter

/// The items for which a filter holds, as far as that has been settled.
struct Selection {
    struct Part {
        let segment: Segment
        var sure: BitSet
        /// Only the matcher can tell.
        var doubtful: BitSet
    }

    let view: ArchiveView
    let filter: Filter
    /// None is of a segment without candidates.
    private(set) var parts: [Part] = []

    init(_ filter: Filter, of kinds: [Segment.Kind] = [.stories, .comments], in view: ArchiveView) throws {
        self.view = view
        self.filter = filter
        for segment in try view.segments() where kinds.contains(segment.kind) {
            try view.checkDeadline()
            let verdict = try SegmentMatcher(view: view, segment: segment).verdict(on: filter, among: segment.live)
            guard !verdict.possible.isEmpty else { continue }
            parts.append(
                Part(segment: segment, sure: verdict.sure, doubtful: verdict.possible.subtracting(verdict.sure)))
        }
    }

    /// With nothing left in doubt.
    init(exactly filter: Filter, of kinds: [Segment.Kind] = [.stories, .comments], in view: ArchiveView) throws {
        try self.init(filter, of: kinds, in: view)
        var allowance = Int.max
        try settle(within: &allowance)
    }

    var sureCount: Int { parts.reduce(0) { $0 + $1.sure.count } }
    var isSettled: Bool { parts.allSatisfy(\.doubtful.isEmpty) }

    func isDoubtful(_ candidate: Candidate) -> Bool { parts[candidate.part].doubtful.contains(candidate.slot) }

    /// Asks the matcher, and remembers its word. Returns the item if it matches.
    mutating func confirm(_ candidate: Candidate) throws -> ArchiveView.Found? {
        try confirm(candidate.id, at: candidate.slot, of: candidate.part)
    }

    /// Asks the matcher about doubtful items, and takes one from the allowance for each.
    mutating func settle(within allowance: inout Int) throws {
        for place in parts.indices where allowance > 0 && !parts[place].doubtful.isEmpty {
            let ids = try view.index.column(.id, of: parts[place].segment)
            for slot in parts[place].doubtful.members.prefix(allowance) {
                _ = try confirm(ids[slot] ?? 0, at: slot, of: place)
                allowance -= 1
            }
        }
    }

    /// Gives the value of a column for each sure item that has one.
    @inline(__always) func forEachValue(of name: Column.Name, _ body: (Int) -> Void) throws {
        for part in parts {
            try view.checkDeadline()
            try view.index.column(name, of: part.segment).forEachValue(at: part.sure, body)
        }
    }

    /// Keeps the sure items whose value in a column passes a test.
    @inline(__always) mutating func keep(where name: Column.Name, passes test: (Int) -> Bool) throws {
        for place in parts.indices {
            let column = try view.index.column(name, of: parts[place].segment)
            parts[place].sure = column.filter(parts[place].sure, where: test)
        }
    }

    /// Removes each part whose segment has a value in every slot, and whose range of values passes the test.
    /// - Returns: For each, the lowest of that range and the number of its sure items.
    mutating func removeParts(whoseValuesOf name: Column.Name, pass test: (ClosedRange<Int>) -> Bool) throws
        -> [(lowest: Int, count: Int)]
    {
        var removed: [(lowest: Int, count: Int)] = []
        parts = try parts.filter { [view] part in
            let extent = try view.index.extent(of: name, in: part.segment)
            guard !extent.hasGaps, let values = extent.values, test(values) else { return true }
            removed.append((values.lowerBound, part.sure.count))
            return false
        }
        return removed
    }

    private mutating func confirm(_ id: Int, at slot: Int, of place: Int) throws -> ArchiveView.Found? {
        let found = try view.item(id, confirming: filter)
        parts[place].doubtful.remove(slot)
        if found == nil { parts[place].sure.remove(slot) } else { parts[place].sure.insert(slot) }
        return found
    }
}
