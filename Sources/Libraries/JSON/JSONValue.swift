/// Any JSON. Numbers keep their digits and objects their order, so that nothing upstream sent is rounded or shuffled.
package enum JSONValue: Equatable, Sendable {
    package struct Member: Equatable, Sendable {
        package let key: String
        package let value: JSONValue

        package init(_ key: String, _ value: JSONValue) {
            self.key = key
            self.value = value
        }
    }

    case null
    case bool(Bool)
    /// The literal as it was written.
    case number(String)
    case string(String)
    case array([JSONValue])
    case object([Member])

    /// The member's value, or null if there is none. Where a key repeats, the last counts.
    package subscript(key: String) -> JSONValue { members?.last { $0.key == key }?.value ?? .null }

    package var string: String? { if case .string(let text) = self { text } else { nil } }
    package var elements: [JSONValue]? { if case .array(let elements) = self { elements } else { nil } }
    package var members: [Member]? { if case .object(let members) = self { members } else { nil } }
    package var bool: Bool? { if case .bool(let flag) = self { flag } else { nil } }
    package var double: Double? { if case .number(let literal) = self { Double(literal) } else { nil } }

    /// A number with no fraction, also when it is written as `7.0` or `7e2`.
    package var int: Int? {
        guard case .number(let literal) = self else { return nil }
        return Int(literal) ?? Double(literal).flatMap { Int(exactly: $0) }
    }

    /// A string's text or a number's digits.
    package var scalarText: String? {
        switch self {
        case .string(let text), .number(let text): text
        case .null, .bool, .array, .object: nil
        }
    }

    /// The value's type in words, such as "a list", for an error message.
    package var sort: String {
        switch self {
        case .null: "null"
        case .bool: "true or false"
        case .number: "a number"
        case .string: "a string"
        case .array: "a list"
        case .object: "an object"
        }
    }

    package static func fields(_ pairs: KeyValuePairs<String, JSONValue>) -> JSONValue {
        .object(pairs.map { Member($0.key, $0.value) })
    }

    package init(_ text: String?) { self = text.map(JSONValue.string) ?? .null }
    package init(_ number: Int?) { self = number.map { .number(String($0)) } ?? .null }

    /// This object with `key` set. Anything else is returned as it is.
    package func setting(_ key: String, to value: JSONValue) -> JSONValue {
        members.map { .object($0.filter { $0.key != key } + [Member(key, value)]) } ?? self
    }
}
