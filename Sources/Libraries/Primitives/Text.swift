extension String {
    /// Invalid UTF-8 becomes U+FFFD.
    package init(utf8 bytes: [UInt8]) { self.init(decoding: bytes, as: UTF8.self) }

    package var bytes: [UInt8] { Array(utf8) }

    package func padded(toWidth width: Int, with filler: Character = " ") -> String {
        String(repeating: filler, count: Swift.max(0, width - count)) + self
    }

    package func filled(toWidth width: Int) -> String {
        self + String(repeating: " ", count: Swift.max(0, width - count))
    }

    /// The first `limit` Unicode scalars, followed by an ellipsis if any were cut off.
    package func abridged(to limit: Int) -> String {
        let kept = unicodeScalars.prefix(limit)
        return kept.endIndex == unicodeScalars.endIndex ? self : String(kept) + "…"
    }

    /// One line that is safe to show in a terminal or a log: control characters are spelled out.
    package var printable: String {
        var shown = UnicodeScalarView()
        for scalar in unicodeScalars {
            if scalar.isControl {
                shown.append(contentsOf: scalar.escaped(asASCII: true).unicodeScalars)
            } else {
                shown.append(scalar)
            }
        }
        return String(shown)
    }

    /// Each line as ``printable`` has it, with spaces for tabs.
    package var printableLines: [String] {
        unicodeScalars.split(omittingEmptySubsequences: false, whereSeparator: \.endsLine).map { line in
            String(UnicodeScalarView(line.flatMap { repeatElement($0 == "\t" ? " " : $0, count: $0 == "\t" ? 4 : 1) }))
                .printable
        }
    }

    /// Writes every byte as `%XX`, except ASCII letters, digits and `-._~`. For modules that may not reach libcurl.
    package var percentEncoded: String {
        utf8.map { byte in
            byte.isASCIILetter || byte.isASCIIDigit || "-._~".utf8.contains(byte)
                ? String(UnicodeScalar(byte))
                : "%" + String(byte, radix: 16, uppercase: true).padded(toWidth: 2, with: "0")
        }.joined()
    }

    /// The candidate that this is most likely a misspelling of. Nil unless at most a third of its letters differ.
    package func nearest(among candidates: [String]) -> String? {
        let maxEdits = Swift.min(3, Swift.max(1, utf8.drop { $0 == UInt8(ascii: "-") }.count / 3))
        return candidates.map { (editDistance(to: $0), $0) }.filter { $0.0 <= maxEdits }.min { $0.0 < $1.0 }?.1
    }

    /// Swapping two neighbours is one edit.
    private func editDistance(to other: String) -> Int {
        let (source, target) = (Array(lowercased().utf8.prefix(100)), other.lowercased().bytes)
        var rows = [Array(0...target.count)]
        for (line, byte) in source.enumerated() {
            var row = [line + 1]
            for (column, wanted) in target.enumerated() {
                var best = Swift.min(
                    row[column] + 1, rows[line][column + 1] + 1, rows[line][column] + (byte == wanted ? 0 : 1))
                if line > 0, column > 0, byte == target[column - 1], source[line - 1] == wanted {
                    best = Swift.min(best, rows[line - 1][column - 1] + 1)
                }
                row.append(best)
            }
            rows.append(row)
        }
        return rows[source.count][target.count]
    }
}

extension StringProtocol {
    package var trimmed: String {
        guard let first = firstIndex(where: { !$0.isWhitespace }), let last = lastIndex(where: { !$0.isWhitespace })
        else { return "" }
        return String(self[first...last])
    }

    /// What follows `prefix`, or nil if this does not start with it.
    package func removingPrefix(_ prefix: String) -> String? {
        utf8.starts(with: prefix.utf8) ? String(decoding: utf8.dropFirst(prefix.utf8.count), as: UTF8.self) : nil
    }
}

extension UInt8 {
    @inlinable package var isASCIIDigit: Bool { self &- 0x30 < 10 }
    @inlinable package var isASCIILetter: Bool { (self | 0x20) &- 0x61 < 26 }
    @inlinable package var hexValue: UInt8? {
        isASCIIDigit ? self - 0x30 : (self | 0x20) &- 0x61 < 6 ? (self | 0x20) - 0x57 : nil
    }
}

extension Int {
    /// The number with its noun, such as "1 thread" or "33,400 items".
    package func counting(_ noun: String) -> String {
        "\(grouped) \(noun)\(self == 1 ? "" : noun.hasSuffix("ch") ? "es" : "s")"
    }

    package var grouped: String {
        self < 1000 ? String(self) : "\((self / 1000).grouped),\(String(self % 1000).padded(toWidth: 3, with: "0"))"
    }
}

extension Sequence where Element: Hashable {
    /// Each element once, where it first occurs.
    @inlinable package func withoutRepeats() -> [Element] {
        var seen = Set<Element>()
        return filter { seen.insert($0).inserted }
    }
}

extension Unicode.Scalar {
    /// A line feed, or Unicode's next line, line separator or paragraph separator.
    package var endsLine: Bool { self == "\n" || self == "\u{85}" || self == "\u{2028}" || self == "\u{2029}" }

    /// Whether a terminal may act on it, or reorder or break the line for it.
    package var isControl: Bool {
        switch value {
        case 0..<0x20, 0x7F..<0xA0, 0x2028...0x202E, 0x2066...0x2069: true
        default: false
        }
    }
}

extension ArraySlice<UInt8> {
    package var withoutByteOrderMark: ArraySlice<UInt8> { starts(with: "\u{FEFF}".utf8) ? dropFirst(3) : self }
}
