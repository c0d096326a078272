import Basics
import ThreadmillDocuments

extension Timestamp {
    /// Reads a date, which is midnight in UTC, or RFC 3339. A time with no zone is in UTC.
    package static func parsing(typed text: String) -> Timestamp? {
        let form = /(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.\d+)?)? ?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))?)?/
        guard
            let (_, day, minute, second, sign, hours, minutes) = text.trimmed.uppercased().wholeMatch(of: form)?.output,
            let local = Timestamp("\(day)T\(minute ?? "00:00")\(second ?? ":00")Z")
        else { return nil }
        let offset = (Int(hours ?? "") ?? 0) * 3600 + (Int(minutes ?? "") ?? 0) * 60
        return Timestamp(unixSeconds: local.unixSeconds + (sign == "-" ? offset : -offset))
    }
    /// Nil for a time that is absent, or outside the years 1 to 9999.
    package init?(upstream seconds: Int?) {
        guard let seconds, Self.unixSecondsRange.contains(seconds) else { return nil }
        self.init(unixSeconds: seconds)
    }
}
