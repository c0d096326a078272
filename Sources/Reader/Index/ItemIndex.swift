import Basics
import SQLite
import ThreadmillDocuments

/// Finds items. FTS5 answers as much of a condition as it can, and the narrow table `items` the rest.
struct ItemIndex {
    static let tables = """
        CREATE TABLE threads (id INTEGER PRIMARY KEY, title TEXT, url TEXT, updated_at TEXT);
        CREATE TABLE records (id INTEGER PRIMARY KEY, json BLOB);
        CREATE TABLE items (
            key INTEGER PRIMARY KEY, id INTEGER, thread INTEGER, parent INTEGER, depth INTEGER, time INTEGER,
            score INTEGER, comments INTEGER, digest INTEGER);
        CREATE INDEX items_by_thread ON items (thread, id, digest);
        CREATE INDEX roots ON items (key, time, score, comments, thread, parent) WHERE parent IS NULL;
        -- A thread that lists an item which is indexed under another.
        CREATE TABLE rivals (item INTEGER, thread INTEGER, PRIMARY KEY (item, thread)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE item_words USING fts5(
            title, text, url, facets, content = '', tokenize = "ascii tokenchars '+#_'", columnsize = 0);
        """
    /// Matches are counted this far past the start of the page, so that a common word costs no more than a rare one.
    static let maxCounted = 25_000

    struct Found {
        let item: IndexedItem
        /// Of its thread's document.
        let updatedAt: String?
    }

    struct Page {
        var total = 0
        var isTotalExact = true
        var items: [Found] = []
    }

    let database: Database

    func item(_ id: Int) throws -> Found? {
        guard
            var item = try database.first("SELECT json FROM records WHERE id = ?", id, read: { $0.bytes(0) })
                .flatMap(IndexedItem.init(stored:))
        else { return nil }
        let thread = try database.first("SELECT title, url, updated_at FROM threads WHERE id = ?", item.record.threadID)
        {
            (title: $0.optionalText(0), url: $0.optionalText(1), updatedAt: $0.optionalText(2))
        }
        (item.record.threadTitle, item.record.threadURL) = (thread?.title, thread?.url)
        return Found(item: item, updatedAt: thread?.updatedAt)
    }

    func newest(_ condition: Condition, window: Window) throws -> Page {
        let plan = try plan(for: condition)
        var page = try count(plan, from: window.offset)
        page.items = try items(of: plan, orderedBy: "\(plan.key) DESC", window: window)
        return page
    }

    /// Stories come first: those that `preferred` holds for, and then by points and comments. Comments follow, newest first.
    func best(_ condition: Condition, preferring preferred: Condition?, window: Window) throws -> Page {
        var plan = try plan(for: .all([condition, .facet(.root)]), joiningItems: true)
        let stories = try count(plan, from: window.offset)
        let first = preferred.map { $0.sql(arguments: &plan.arguments) + " DESC, " } ?? ""
        let best = try items(of: plan, orderedBy: first + "score DESC, comments DESC, key DESC", window: window)
        guard stories.isTotalExact else { return Page(total: stories.total, isTotalExact: false, items: best) }
        let rest = Window(offset: max(0, window.offset - stories.total), limit: window.limit - best.count)
        var page = condition.needsRoot ? Page() : try newest(.all([condition, .not(.facet(.root))]), window: rest)
        page.total += stories.total
        page.items = best + page.items
        return page
    }

    /// The FROM and WHERE of a query.
    private struct Plan {
        var source: String
        /// The expression that is an item's key there.
        var key: String
        var arguments: [String]
    }

    private func plan(for condition: Condition, joiningItems: Bool = false) throws -> Plan {
        let parts = try resolvingIDs(in: condition).conjuncts
        var matched = parts.filter { $0.match != nil }
        var keys = (first: 0, last: Int.max)
        var rest: [Condition] = []
        for part in parts where part.match == nil {
            if case .number(.time, let range) = part {
                keys.first = max(keys.first, IndexedItem.keys(at: range.lowerBound).lowerBound)
                keys.last = min(keys.last, IndexedItem.keys(at: range.upperBound).upperBound)
                // The keys tell all, except of an item that has no time or an absurd one.
                if IndexedItem.keyedTimes.contains(range.lowerBound), range.upperBound == .max { continue }
            }
            rest.append(part)
        }
        let onlyRoots = condition.needsRoot
        // The index of roots answers these alone.
        if onlyRoots, matched.allSatisfy({ if case .facet(.root) = $0 { true } else { false } }) { matched = [] }
        if onlyRoots, !matched.isEmpty { matched.append(.facet(.root)) }
        let table = onlyRoots ? "items INDEXED BY roots" : "items"
        var arguments = matched.isEmpty ? [] : [Condition.all(matched).match].compactMap { $0 }
        var tests = rest.map { $0.sql(arguments: &arguments) } + (onlyRoots ? ["parent IS NULL"] : [])
        let key = matched.isEmpty ? "key" : "item_words.rowid"
        let bounds = "\(key) BETWEEN \(keys.first) AND \(keys.last)"
        guard !matched.isEmpty else {
            return Plan(
                source: "\(table) WHERE \(([bounds] + tests).joined(separator: " AND "))", key: key,
                arguments: arguments)
        }
        let needsItems = joiningItems || !rest.isEmpty
        tests = ["item_words MATCH ?", bounds] + (needsItems ? ["key = \(key)"] + tests : [])
        let tables = needsItems ? "item_words CROSS JOIN \(table)" : "item_words"
        return Plan(source: "\(tables) WHERE \(tests.joined(separator: " AND "))", key: key, arguments: arguments)
    }

    /// No index finds an item by its ID or its parent, so a condition on either is narrowed to that item's thread.
    private func resolvingIDs(in condition: Condition) throws -> Condition {
        func thread(_ part: Condition) throws -> Condition? {
            switch part {
            case .facet(.thread): return part
            case .number(.id, let ids), .number(.parent, let ids):
                guard ids.lowerBound == ids.upperBound else { return nil }
                return try item(ids.lowerBound).map { .facet(.thread($0.item.record.threadID)) }
            case .any(let parts):
                let threads = try parts.compactMap(thread)
                return threads.count == parts.count ? .any(threads) : nil
            default: return nil
            }
        }
        return .all([condition] + (try condition.conjuncts.filter { $0.match == nil }.compactMap(thread)))
    }

    private func count(_ plan: Plan, from offset: Int) throws -> Page {
        let limit = offset + Self.maxCounted
        let sql = "SELECT count(*) FROM (SELECT 1 FROM \(plan.source) LIMIT ?)"
        let total = try database.rows(sql, arguments: plan.arguments + [limit + 1]) { $0.int(0) }[0]
        return Page(total: min(total, limit), isTotalExact: total <= limit)
    }

    private func items(of plan: Plan, orderedBy order: String, window: Window) throws -> [Found] {
        let sql = "SELECT \(plan.key) FROM \(plan.source) ORDER BY \(order) LIMIT ? OFFSET ?"
        let keys = try database.rows(sql, arguments: plan.arguments + [window.limit, window.offset]) { $0.int(0) }
        return try keys.compactMap { key in
            try database.first("SELECT id FROM items WHERE key = ?", key) { $0.int(0) }.flatMap(item)
        }
    }
}
