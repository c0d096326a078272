import Primitives

package struct JSONSyntaxError: Error, Equatable, CustomStringConvertible {
    package let problem: String
    package let line: Int
    package let column: Int
    package let isTooDeep: Bool
    /// Names a common mistake, such as a trailing comma, if that seems to be the cause.
    let hint: String?

    package var description: String { "\(problem) at line \(line), column \(column)\(hint.map { ": \($0)" } ?? "")" }
}

extension JSONValue {
    /// How deep lists and objects may nest. It bounds the parser's recursion.
    package static let maxDepth = 64

    /// Parses RFC 8259 JSON in UTF-8, with or without a byte-order mark.
    ///
    /// A bad character within a string does not fail the parse. Invalid UTF-8 and lone surrogates become U+FFFD, and
    /// unescaped control characters are kept.
    package init(parsing bytes: [UInt8], maxDepth: Int = maxDepth) throws(JSONSyntaxError) {
        self = try bytes[...].withoutByteOrderMark.withUnsafeBufferPointer { buffer throws(JSONSyntaxError) in
            var parser = JSONParser(bytes: buffer, maxDepth: maxDepth)
            return try parser.document()
        }
    }
}

private struct JSONParser {
    let bytes: UnsafeBufferPointer<UInt8>
    let maxDepth: Int
    var position = 0

    /// The byte at `position`, or zero at the end. No token starts with a zero, so callers need no bounds check.
    private var current: UInt8 { position < bytes.count ? bytes[position] : 0 }

    mutating func document() throws(JSONSyntaxError) -> JSONValue {
        let value = try value(depth: 0)
        skipSpace()
        guard position == bytes.count else { throw error("unexpected text after the end") }
        return value
    }

    private mutating func value(depth: Int) throws(JSONSyntaxError) -> JSONValue {
        skipSpace()
        switch current {
        case UInt8(ascii: "\""): return .string(try string())
        case UInt8(ascii: "{"): return try object(depth: depth + 1)
        case UInt8(ascii: "["): return try array(depth: depth + 1)
        case UInt8(ascii: "-"), UInt8(ascii: "0")...UInt8(ascii: "9"): return try number()
        default:
            if take(word: "null") { return .null }
            if take(word: "true") { return .bool(true) }
            if take(word: "false") { return .bool(false) }
            throw error("expected a value")
        }
    }

    private mutating func object(depth: Int) throws(JSONSyntaxError) -> JSONValue {
        try open(depth: depth)
        if take("}") { return .object([]) }
        var members: [JSONValue.Member] = []
        members.reserveCapacity(8)
        repeat {
            skipSpace()
            guard current == UInt8(ascii: "\"") else { throw error("expected a key in double quotes") }
            let key = try string()
            skipSpace()
            guard take(":") else { throw error("expected ':'") }
            members.append(JSONValue.Member(key, try value(depth: depth)))
            skipSpace()
        } while take(",")
        guard take("}") else { throw error("expected ',' or '}'") }
        return .object(members)
    }

    private mutating func array(depth: Int) throws(JSONSyntaxError) -> JSONValue {
        try open(depth: depth)
        if take("]") { return .array([]) }
        var elements: [JSONValue] = []
        repeat {
            elements.append(try value(depth: depth))
            skipSpace()
        } while take(",")
        guard take("]") else { throw error("expected ',' or ']'") }
        return .array(elements)
    }

    private mutating func open(depth: Int) throws(JSONSyntaxError) {
        guard depth <= maxDepth else {
            throw error("nested more than \(maxDepth) deep", isTooDeep: true)
        }
        position += 1
        skipSpace()
    }

    private mutating func number() throws(JSONSyntaxError) -> JSONValue {
        let start = position
        _ = take("-")
        if !take("0") { try digits() }
        if take(".") { try digits() }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            try digits()
        }
        return .number(String(decoding: slice(from: start), as: UTF8.self))
    }

    private mutating func digits() throws(JSONSyntaxError) {
        guard current.isASCIIDigit else { throw error("expected a digit") }
        while current.isASCIIDigit { position += 1 }
    }

    private mutating func string() throws(JSONSyntaxError) -> String {
        position += 1
        var unescaped: [UInt8] = []
        while true {
            let start = position
            position = bytes.firstIndex(from: start, inBulk: { $0.equal("\"") | $0.equal("\\") })
            let run = slice(from: start)
            if take("\"") {
                return unescaped.isEmpty ? String(decoding: run, as: UTF8.self) : String(utf8: unescaped + run)
            }
            guard take("\\") else { throw error("a string is never closed") }
            unescaped += run
            UTF8.encode(try escape()) { unescaped.append($0) }
        }
    }

    private mutating func escape() throws(JSONSyntaxError) -> Unicode.Scalar {
        let letter = Unicode.Scalar(current)
        guard position < bytes.count else { throw error("a string is never closed") }
        position += 1
        switch letter {
        case "\"", "\\", "/": return letter
        case "n": return "\n"
        case "t": return "\t"
        case "r": return "\r"
        case "b": return "\u{8}"
        case "f": return "\u{C}"
        case "u": return try unicodeEscape()
        default: throw error("unknown escape")
        }
    }

    private mutating func unicodeEscape() throws(JSONSyntaxError) -> Unicode.Scalar {
        var code = try hexUnit()
        let afterFirst = position
        if (0xD800..<0xDC00).contains(code), take(word: "\\u") {
            let second = try hexUnit()
            if (0xDC00..<0xE000).contains(second) {
                code = 0x10000 + (code - 0xD800) << 10 + (second - 0xDC00)
            } else {
                position = afterFirst
            }
        }
        return Unicode.Scalar(code) ?? "\u{FFFD}"
    }

    private mutating func hexUnit() throws(JSONSyntaxError) -> UInt32 {
        var unit: UInt32 = 0
        for _ in 0..<4 {
            guard let digit = current.hexValue else { throw error("expected four hexadecimal digits") }
            unit = unit << 4 | UInt32(digit)
            position += 1
        }
        return unit
    }

    private mutating func skipSpace() {
        while current == 0x20 || current == 0x0A || current == 0x0D || current == 0x09 { position += 1 }
    }

    private mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard current == UInt8(ascii: character) else { return false }
        position += 1
        return true
    }

    private mutating func take(word: String) -> Bool {
        guard bytes[position...].starts(with: word.utf8) else { return false }
        position += word.utf8.count
        return true
    }

    private func slice(from start: Int) -> UnsafeBufferPointer<UInt8> {
        UnsafeBufferPointer(rebasing: bytes[start..<position])
    }

    private func error(_ problem: String, isTooDeep: Bool = false) -> JSONSyntaxError {
        let before = bytes[..<position]
        let column = before.reversed().prefix { $0 != 0x0A }.count { !UTF8.isContinuation($0) } + 1
        return JSONSyntaxError(
            problem: problem, line: before.count { $0 == 0x0A } + 1, column: column, isTooDeep: isTooDeep,
            hint: hint(after: before.last { $0 > 0x20 }))
    }

    private func hint(after previous: UInt8?) -> String? {
        guard position < bytes.count else { return previous == nil ? "it is empty" : "it is cut short" }
        switch Unicode.Scalar(current) {
        case "\0", "\u{FE}", "\u{FF}": return "it is not in UTF-8"
        case "]", "}": return previous == UInt8(ascii: ",") ? "JSON allows no comma before a closing bracket" : nil
        case "/", "#": return "JSON has no comments"
        case "'": return "JSON uses double quotes"
        default: return nil
        }
    }
}
