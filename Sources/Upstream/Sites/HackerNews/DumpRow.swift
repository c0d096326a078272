import JSON
import Model
import Primitives
import Requests
import ThreadmillDocuments

/// Why a line of a dump gives no item.
package enum DumpRowError: Error, Equatable {
    /// The reason completes "line 7 …".
    case noItem(String)
    /// It is one of Threadmill's own records or documents, whose text has been cleaned.
    case cleaned
}

extension Item {
    /// What the public dumps add to the API's fields.
    private static let addedColumns: Set = ["update_time", "words", "timestamp", "ranking"]
    /// By their numbers in ClickHouse's table, from 1.
    private static let types = ["story", "comment", "poll", "pollopt", "job"]

    /// Reads the API's own JSON, or a row of a table that was made from it.
    package init(dumpRow row: JSONValue) throws(DumpRowError) {
        guard let members = row.members else { throw .noItem("is \(row.sort), and not an object") }
        guard row["schema"] == .null || row["kind"] == .null else {
            throw row["kind"] == .string("removal") ? .noItem("is a removal") : .cleaned
        }
        guard let id = row["id"].dumpNumber.int.flatMap(ItemID.init) else {
            throw .noItem(row["id"] == .null ? "has no \"id\"" : "has an \"id\" that is no item's ID")
        }
        // A table that has no nulls gives each flag as 0 or 1, and what is absent as 0, "" or [].
        let hasBlanks = row["deleted"].dumpNumber.int != nil || row["dead"].dumpNumber.int != nil
        self.init(id: id)
        var others: [JSONValue.Member] = []
        for member in members where member.key != "id" && member.value != .null {
            let value = try Self.asUpstreamSpellsIt(member)
            if hasBlanks, value.isBlank, member.key != "score", member.key != "descendants" { continue }
            let isTaken: Bool
            do { isTaken = try take(JSONValue.Member(member.key, value)) } catch {
                throw .noItem("has \"\(member.key)\" that are no list of IDs")
            }
            if !isTaken, !Self.addedColumns.contains(member.key) { others.append(JSONValue.Member(member.key, value)) }
        }
        // Other data has IDs too, and must not take the place of items.
        guard unixTime != nil || others.isEmpty || isDeleted else { throw .noItem("has no \"time\"") }
        if !others.isEmpty { otherFields = JSONValue.object(others.sorted { $0.key < $1.key }).jsonText }
        guard hasBlanks else { return }
        // Only the type tells whether a 0 is a value. The API's own JSON has no such doubt, and may have a new type.
        guard type.map(Self.types.contains) != false else {
            throw .noItem("has a \"type\" that is none of \(Self.types.joined(separator: ", "))")
        }
        if score == 0, isDeleted || type == "comment" { score = nil }
        if descendants == 0, isDeleted || (type != "story" && type != "poll") { descendants = nil }
    }

    private static func asUpstreamSpellsIt(_ member: JSONValue.Member) throws(DumpRowError) -> JSONValue {
        let value = member.value
        switch member.key {
        case "parent", "poll", "score", "descendants": return value.dumpNumber
        case "kids", "parts": return value.elements.map { .array($0.map(\.dumpNumber)) } ?? value
        case "dead", "deleted":
            if let flag = value.bool ?? value.string.flatMap({ Bool($0.lowercased()) }) { return .bool(flag) }
            guard let number = value.dumpNumber.int else {
                throw .noItem("has a \"\(member.key)\" that is neither true nor false")
            }
            return .bool(number != 0)
        case "type":
            guard let number = value.dumpNumber.int else {
                guard let word = value.string, !types.contains(word) else { return value }
                return types.first { $0 == word.trimmed.lowercased() }.map(JSONValue.string) ?? value
            }
            guard (0...types.count).contains(number) else { throw .noItem("has the unknown \"type\" \(number)") }
            return .string(number == 0 ? "" : types[number - 1])
        case "time":
            // pandas writes milliseconds. As seconds, those would be after the year 5000.
            let number = value.dumpNumber.int.map { $0 > 100_000_000_000 ? $0 / 1000 : $0 }
            guard let seconds = number ?? value.string.flatMap(Timestamp.parsing(typed:))?.unixSeconds else {
                throw .noItem("has a \"time\" that is neither Unix seconds nor like 2025-04-18 12:22:45")
            }
            return JSONValue(seconds)
        default: return value
        }
    }
}

extension JSONValue {
    /// Databases write 64-bit numbers as strings.
    fileprivate var dumpNumber: JSONValue { string.flatMap { Int($0) == nil ? nil : .number($0) } ?? self }

    fileprivate var isBlank: Bool {
        switch self {
        case .null: true
        case .bool(let flag): !flag
        case .number: int == 0
        case .string(let text): text.isEmpty
        case .array(let elements): elements.isEmpty
        case .object: false
        }
    }
}
