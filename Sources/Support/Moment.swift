import Glibc

/// An instant on the wall clock, to the microsecond. Workers on different hosts compare these.
package struct Moment: Hashable, Comparable, Sendable {
    package let microseconds: Int

    package init(microseconds: Int) { self.microseconds = microseconds }

    package static let distantPast = Moment(microseconds: 0)
    package static let distantFuture = Moment(microseconds: 1 << 60)

    /// Reads the clock. Only drivers call this; state machines are given the time.
    package static var now: Moment {
        var time = timespec()
        clock_gettime(CLOCK_REALTIME, &time)
        return Moment(microseconds: time.tv_sec * 1_000_000 + time.tv_nsec / 1000)
    }

    package var unixSeconds: Int { microseconds / 1_000_000 }

    package static func < (left: Moment, right: Moment) -> Bool { left.microseconds < right.microseconds }

    package static func + (moment: Moment, span: Duration) -> Moment {
        Moment(microseconds: moment.microseconds + span.microseconds)
    }

    package static func - (moment: Moment, span: Duration) -> Moment {
        Moment(microseconds: moment.microseconds - span.microseconds)
    }

    package static func - (later: Moment, earlier: Moment) -> Duration {
        .microseconds(later.microseconds - earlier.microseconds)
    }
}

extension Duration {
    package static func minutes(_ count: Int) -> Duration { .seconds(count * 60) }
    package static func hours(_ count: Int) -> Duration { .seconds(count * 3600) }
    package static func days(_ count: Int) -> Duration { .seconds(count * 86400) }

    package var microseconds: Int {
        let (seconds, attoseconds) = components
        return Int(seconds) * 1_000_000 + Int(attoseconds / 1_000_000_000_000)
    }

    /// Rounded up, so that a wait never ends early, and clamped to what C's timeouts accept.
    package var timeoutMilliseconds: Int32 { Int32(clamping: Swift.max(0, (microseconds + 999) / 1000)) }

    package var inSeconds: Double { Double(microseconds) / 1e6 }

    /// For people: "0.4 s", "12 s", "3 min", "5 h", "2 d".
    package var spoken: String {
        switch inSeconds {
        case ..<10: "\(inSeconds.rounded(toPlaces: 1)) s"
        case ..<120: "\(Int(inSeconds)) s"
        case ..<7200: "\(Int(inSeconds / 60)) min"
        case ..<172_800: "\(Int(inSeconds / 3600)) h"
        default: "\(Int(inSeconds / 86400)) d"
        }
    }
}

extension Double {
    package func rounded(toPlaces places: Int) -> Double {
        let scale = pow(10, Double(places))
        return (self * scale).rounded() / scale
    }
}
