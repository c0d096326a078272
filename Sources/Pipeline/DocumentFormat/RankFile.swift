import ThreadmillDocuments

/// The rank records of one day in UTC, as JSON Lines. It only ever grows at its end.
package enum RankFile {
    package static let folder = "hn/ranks"
    package static let suffix = ".jsonl"

    /// Relative to the output folder.
    package static func path(at time: Timestamp) -> String { "\(folder)/\(time.description.prefix(10))\(suffix)" }
}
