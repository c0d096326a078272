import Model
import Primitives
import Store

/// One transaction of the materializer: its time, and what its parts leave for each other.
final class Turn {
    /// Why a thread must be settled. With no cause it is an import's or a migration's, which makes no events and no reads.
    struct Touch {
        /// Something other than a backfill has changed it.
        var isLive = false
        /// The backfill that has.
        var order: Order.ID?
        /// The job has more to send, which may bring what the thread lacks.
        var isMidJob = false

        static let live = Touch(isLive: true)

        var isQuiet: Bool { !isLive && order == nil }
    }

    let now: Now
    /// By the ``RetentionClock``, as the schedule and `--retain` count.
    let time: WallTime
    /// After every read that it takes in, and before every job that it issues.
    let stamp: Stamp

    private(set) var touched: [ItemID: Touch] = [:]
    /// The unplaced rows that the store does not have yet, by the item that they say they are under.
    var unplaced: [ItemID: [ItemID]] = [:]
    /// The stories that a dump has brought.
    var importedStories: [ItemID] = []
    /// The threads that it has revised, so that they can be delivered with no second walk.
    var renderings: [ItemID: ThreadRendering] = [:]
    /// Whether any item has changed.
    var hasChangedItems = false
    var hasExpiries = false
    var staleSummaries: Summaries.Stale = []
    var foundChanges: [FoundChange] = []
    /// The items that were read because the site told of them.
    var announcedItems: [ItemID] = []
    /// For the producer, once all has been delivered.
    var announcements: [Control] = []
    /// To be told once all has been delivered.
    var reports: [Report] = []

    init(now: Now, time: WallTime, stamp: Stamp) {
        self.now = now
        self.time = time
        self.stamp = stamp
    }

    func touch(_ thread: ItemID?, _ touch: Touch) {
        guard let thread else { return }
        let earlier = touched[thread] ?? Touch()
        touched[thread] = Touch(
            isLive: touch.isLive || earlier.isLive, order: touch.order ?? earlier.order,
            isMidJob: touch.isMidJob || earlier.isMidJob)
    }

    func takeTouched() -> [(root: ItemID, touch: Touch)] {
        defer { touched = [:] }
        return touched.sorted { $0.key < $1.key }.map { ($0.key, $0.value) }
    }

    func log(_ level: LogEntry.Level, _ message: String, _ fields: [String: Int] = [:]) {
        reports.append(.log(LogEntry(level, message, fields)))
    }
}
