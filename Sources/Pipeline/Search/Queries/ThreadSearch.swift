import Filter

/// The threads that have all of some words, each anywhere in the title or in any text.
package struct ThreadSearch {
    package enum Order: String, CaseIterable, Sendable {
        case newest = "new"
        /// Those with most items that hold all the words come first.
        case relevance
    }

    package struct Match: Equatable {
        package let id: Int
        /// Its story's, in seconds since 1970. 0 if the story is not live.
        package let time: Int
    }

    /// Threads that rank together.
    package struct Group {
        fileprivate var stories: Selection
        /// The threads whose stories are not live, by falling ID.
        fileprivate var headless: [Int] = []

        package var count: Int { stories.sureCount + headless.count }

        fileprivate func newest(_ count: Int) throws -> [Match] {
            let live = try Ranking.newest.leaders(min(count, self.count), of: stories)
            let matches = live.map { Match(id: $0.id, time: $0.key.first) } + headless.map { Match(id: $0, time: 0) }
            return Array(matches.prefix(count))
        }

        fileprivate func filter(_ isKept: (_ thread: Int) -> Bool) throws -> Group {
            var kept = Group(stories: stories, headless: headless.filter(isKept))
            try kept.stories.keep(where: .id, passes: isKept)
            return kept
        }
    }

    /// With every word in the title.
    package let inTitle: Group
    package let elsewhere: Group

    let view: ArchiveView
    let words: SoughtWords

    /// - Parameters:
    ///   - words: With none, nothing is found.
    ///   - isTitleOnly: Whether ``elsewhere`` is to be left empty.
    ///   - scope: Holds for all of a thread's items or for none.
    ///   - view: Where to look.
    package init(for words: SoughtWords, isTitleOnly: Bool, within scope: Filter, in view: ArchiveView) throws {
        self.view = view
        self.words = words
        let scope = words.needles.isEmpty ? Filter.any([]) : scope
        let titled = Filter.all(words.needles.map { .words($0, in: [.title]) } + [scope])
        inTitle = Group(stories: try Selection(exactly: titled, of: [.stories], in: view))
        guard !isTitleOnly, var threads = try Self.threads(with: words, within: scope, in: view), threads.count > 0
        else {
            elsewhere = Group(stories: try Selection(.any([]), of: [], in: view))
            return
        }
        try inTitle.stories.forEachValue(of: .id) { threads.remove($0) }
        var stories = try Selection(.everything, of: [.stories], in: view)
        try stories.keep(where: .id) { threads.contains($0) }
        try stories.forEachValue(of: .id) { threads.remove($0) }
        elsewhere = Group(stories: stories, headless: threads.members.sorted(by: >))
    }

    package func first(_ count: Int, of group: Group, by order: Order) throws -> [Match] {
        guard order == .relevance, group.count > 1 else { return try group.newest(count) }
        let holders = try holders(in: group)
        // Only the threads above the last that can be among them need sorting. The newest wins a tie.
        let last = holders.values.sorted(by: >).dropFirst(max(0, count - 1)).first ?? 0
        let above = try group.filter { holders[$0] ?? 0 > last }.newest(count)
        let tied = try group.filter { holders[$0] ?? 0 == last }.newest(count - above.count)
        return above.sorted { holders[$0.id] ?? 0 > holders[$1.id] ?? 0 } + tied
    }

    /// For each thread of the group, how many of its items hold all the words.
    private func holders(in group: Group) throws -> [Int: Int] {
        guard let span = try Self.threadSpan(in: view) else { return [:] }
        var members = IDSet(expecting: span)
        try group.stories.forEachValue(of: .id) { members.insert($0) }
        for id in group.headless { members.insert(id) }
        var items = try Selection(exactly: .all(words.needles.map(Self.filter)), in: view)
        try items.keep(where: .thread) { members.contains($0) }
        return try items.tally(.thread) { $0 }
    }

    /// For each thread, given with its title, the item whose text best shows why it was found. The oldest wins a tie.
    func bestPassages(in threads: [Int: String?]) throws -> [Int: Int] {
        let weights = threads.mapValues(words.weights(besideTitle:))
        var scores: [Int: (thread: Int, weight: Int)] = [:]
        for (place, needle) in words.needles.enumerated() {
            let filter = Filter.all([.threads(Set(threads.keys)), .words(needle, in: [.text])])
            for part in try Selection(exactly: filter, of: Segment.Kind.allCases, in: view).parts {
                let ids = try view.index.column(.id, of: part.segment)
                let roots = try view.index.column(.thread, of: part.segment)
                part.sure.forEachMember { slot in
                    guard let id = ids[slot], let thread = roots[slot] else { return }
                    scores[id, default: (thread, 0)].weight += weights[thread]?[place] ?? 0
                }
            }
        }
        let ranked = scores.map { ($0.value.thread, (weight: $0.value.weight, age: -$0.key)) }
        return Dictionary(ranked) { $0 > $1 ? $0 : $1 }.mapValues { -$0.age }
    }

    private static func filter(_ needle: [UInt8]) -> Filter { .words(needle, in: [.title, .text]) }

    /// From the lowest thread that the index has to the highest. Nil if it has none.
    private static func threadSpan(in view: ArchiveView) throws -> ClosedRange<Int>? {
        let extents = try view.segments().compactMap { try view.index.extent(of: .thread, in: $0).values }
        guard let low = extents.map(\.lowerBound).min(), let high = extents.map(\.upperBound).max() else { return nil }
        return low...high
    }

    /// Nil if there can be none.
    private static func threads(with words: SoughtWords, within scope: Filter, in view: ArchiveView) throws -> IDSet? {
        guard let span = try threadSpan(in: view) else { return nil }
        var common: IDSet?
        for needle in words.needles {
            var threads = IDSet(expecting: span)
            try Selection(exactly: .all([filter(needle), scope]), of: Segment.Kind.allCases, in: view)
                .forEachValue(of: .thread) { threads.insert($0) }
            if let common { threads.formIntersection(common) }
            common = threads
        }
        return common
    }
}
