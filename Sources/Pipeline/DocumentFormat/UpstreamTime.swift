import ThreadmillDocuments

extension Timestamp {
    /// Nil for a time that is absent, or outside the years 1 to 9999.
    package init?(upstream seconds: Int?) {
        guard let seconds, Self.unixSecondsRange.contains(seconds) else { return nil }
        self.init(unixSeconds: seconds)
    }
}
