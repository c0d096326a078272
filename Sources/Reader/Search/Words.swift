import Basics
import UnicodeFolding

/// Splits text into the words that are searched: in lower case, without accents, and with nothing that FTS5 could
/// read as syntax. Documents and queries both pass through here, so the two always agree.
enum Words {
    /// The words, each after one space. `" " + prefix` therefore occurs exactly where a word starts with it.
    static func folded(_ text: String) -> [UInt8] {
        enum Place { case between, inWord, inSuffix }
        var (bytes, place): ([UInt8], Place) = ([], .between)
        bytes.reserveCapacity(text.utf8.count + 1)
        let isASCII = text.utf8.allSatisfy { $0 < 0x80 }
        for scalar in (isASCII ? text : text.foldingCaseAndAccents).unicodeScalars {
            if let byte = scalar.isASCII ? UInt8(ascii: scalar) : struckLetters[scalar] {
                if byte.isASCIILetter || byte.isASCIIDigit {
                    if place != .inWord { bytes.append(0x20) }
                    bytes.append(byte | 0x20)
                    place = .inWord
                } else if place != .between, scalar == "+" || scalar == "#" {
                    bytes.append(byte)  // As in C++ and F#.
                    place = .inSuffix
                } else {
                    place = .between
                }
            } else if scalar.properties.isAlphabetic || scalar.properties.numericType != nil {
                // Chinese and Japanese have no spaces, so each of their characters is a word.
                let standsAlone = scalar.properties.isIdeographic || (0x3040...0x30FF).contains(scalar.value)
                if standsAlone || place != .inWord { bytes.append(0x20) }
                bytes += scalar.utf8
                place = standsAlone ? .between : .inWord
            } else {
                place = .between
            }
        }
        return bytes
    }

    static func list(_ folded: [UInt8]) -> [String] {
        folded.split(separator: 0x20).map { String(decoding: $0, as: UTF8.self) }
    }

    /// Unicode does not count a stroke as an accent, but people who search for Tromsø or Łódź do.
    private static let struckLetters = Dictionary(uniqueKeysWithValues: zip("øłđħŧ".unicodeScalars, "oldht".utf8))
}

/// What someone typed into the search box.
struct Query {
    static let maxBytes = 512
    static let maxWords = 8

    /// The words, longest first, since a long word is likeliest to be rare.
    let words: [String]
    /// Each word as it is looked for in folded text.
    private let needles: [[UInt8]]

    init(_ text: String) {
        words = Words.list(Words.folded(text)).withoutRepeats().prefix(Self.maxWords).sorted {
            $0.utf8.count > $1.utf8.count
        }
        needles = words.map { (" " + $0).bytes }
    }

    /// For FTS5: every word, as a quoted prefix.
    func expression(titlesOnly: Bool) -> String {
        let all = words.map { "\"\($0)\"*" }.joined(separator: " ")
        return titlesOnly ? "title : (\(all))" : all
    }

    /// How many of the words are in this folded text.
    func matches(in folded: ArraySlice<UInt8>) -> Int { needles.count { folded.holds($0) } }

    /// Each word's weight in choosing a snippet. One word that the title lacks outweighs all those that it has.
    func weights(besideTitle folded: ArraySlice<UInt8>) -> [(needle: [UInt8], weight: Int)] {
        needles.map { ($0, folded.holds($0) ? 1 : Self.maxWords) }
    }

    /// A line's worth of the text, from a little before its first match.
    func snippet(of text: String) -> String {
        let pieces = text.unicodeScalars.prefix(20_000).split { $0 == " " || $0 == "\n" || $0 == "\t" }
        let first = pieces.firstIndex { matches(in: Words.folded(String($0))[...]) > 0 } ?? 0
        let start = max(0, first - 8)
        return (start > 0 ? "…" : "")
            + pieces[start...].prefix(60).map(String.init).joined(separator: " ").abridged(to: 220)
    }
}
