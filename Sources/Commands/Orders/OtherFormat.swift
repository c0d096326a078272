import Primitives

/// A format that dumps come in and `import` does not read, with the command that turns it into JSON Lines.
struct OtherFormat: Equatable {
    let name: String
    let pipe: String

    private static let signatures: [(start: [UInt8], name: String, pipe: String)] = [
        ("PAR1".bytes, "Parquet", duckDB("read_parquet")),
        ([0x1F, 0x8B], "compressed with gzip", "zcat FILE"),
        ([0x28, 0xB5, 0x2F, 0xFD], "compressed with Zstandard", "zstdcat FILE"),
        ([0xFD] + "7zXZ".bytes, "compressed with xz", "xzcat FILE"),
        ("BZh".bytes, "compressed with bzip2", "bzcat FILE"),
        ("PK".bytes + [3, 4], "a zip archive", "unzip -p FILE"),
        ("SQLite format 3".bytes, "a SQLite database", "sqlite3 -json FILE 'SELECT * FROM items' | jq -c '.[]'"),
        ([0xFF, 0xFE], "in UTF-16", "iconv -f UTF-16 -t UTF-8 FILE"),
        ([0xFE, 0xFF], "in UTF-16", "iconv -f UTF-16 -t UTF-8 FILE"),
    ]

    /// Nil for anything that may be JSON Lines.
    init?(startingWith bytes: [UInt8]) {
        let text = bytes.prefix(4096).withoutByteOrderMark.drop { $0 <= 0x20 }
        if let known = Self.signatures.first(where: { bytes.starts(with: $0.start) }) {
            (name, pipe) = (known.name, known.pipe)
        } else if text.first == UInt8(ascii: "["), text.dropFirst().first(where: { $0 > 0x20 }) == UInt8(ascii: "{") {
            (name, pipe) = ("one JSON array", "jq -cn --stream 'fromstream(1 | truncate_stream(inputs))' FILE")
        } else if Self.isHeader(text.prefix { $0 >= 0x20 || $0 == 0x09 }) {
            (name, pipe) = ("CSV", Self.duckDB("read_csv"))
        } else {
            return nil
        }
    }

    func refusal(of file: String) -> Failure {
        Failure(
            .fatal, cause: "The dump in \(file) is \(name), and import reads JSON Lines.",
            remedy: "Convert it on the way: \(pipe) | threadmill import -")
    }

    private static func duckDB(_ reader: String) -> String {
        "duckdb -c \"COPY (FROM \(reader)('FILE')) TO '/dev/stdout' (FORMAT json)\""
    }

    private static func isHeader(_ line: ArraySlice<UInt8>) -> Bool {
        let columns = line.filter { $0 != UInt8(ascii: "\"") }.split(whereSeparator: ",;\t".utf8.contains)
        return line.first != UInt8(ascii: "{") && columns.count > 1
            && columns.contains { String(utf8: Array($0)).trimmed.lowercased() == "id" }
    }
}
