import Model
import Platform
import Primitives

/// What a backfill will take, if none of its items is held yet. `docs/performance.md` has the measurements.
struct BackfillEstimate {
    /// Files are counted in whole blocks. The topics hold each item as a record, in its thread, and for a day as a snapshot.
    static let bytesPerItem = (store: 350, index: 170, files: 1250, topics: 1000)
    /// Each is a file.
    static let storiesPerItem = 0.11
    /// Of one request to the live site.
    private static let roundTrip = Duration.milliseconds(80)

    private(set) var lines: [LogEntry] = []

    init(_ backfill: Backfill, configuration: Configuration) {
        let count = backfill.ids.count
        guard backfill.ids.ranges.count == 1, let range = backfill.ids.ranges.first else {
            lines = [
                LogEntry(.info, "Backfilling \(count.counting("thread")). Each thousand comments take about 2 MB.")
            ]
            return
        }
        let files = backfill.writesFiles ? Int(Double(count) * Self.storiesPerItem) : 0
        let bytes = count * (Self.bytesPerItem.store + (backfill.writesFiles ? Self.bytesPerItem.files : 0))
        let oneFetcher = Double(configuration.concurrency) / Self.roundTrip.inSeconds
        let time = Duration.seconds(5 + Double(count) / min(backfill.rate.map(Double.init) ?? .infinity, oneFetcher))
        let inFiles = files > 0 ? ", with \(files.counting("file"))," : ""
        let topics = configuration.hasBrokers ? ", and the topics \((count * Self.bytesPerItem.topics).asBytes)" : ""
        let message =
            "Backfilling \(count.counting("ID")), \(range.lowerBound)-\(range.upperBound). If none is held yet, that takes about "
            + "\(bytes.asBytes) of disk\(inFiles) and \(time.spoken), and more for replies outside the range. "
            + "A search index adds \((count * Self.bytesPerItem.index).asBytes)\(topics)."
        lines = [LogEntry(.info, message)]

        let folder = Files.exists(configuration.out) ? configuration.out : Files.parent(of: configuration.out)
        guard !configuration.hasBrokers else { return }
        if let free = Files.freeBytes(at: folder), free < bytes {
            lines.append(LogEntry(.warning, "Only \(free.asBytes) is free. It will stop when the disk is full."))
        }
        if let free = Files.freeInodes(at: folder), free < files {
            lines.append(
                LogEntry(
                    .warning, "The disk has room for only \(free.counting("more file")). --store-only writes none."))
        }
    }
}

extension Int {
    /// Such as "12 MB" or "1.5 GB", rounded up.
    var asBytes: String {
        self < 1_000_000_000 ? "\((self + 999_999) / 1_000_000) MB" : "\((Double(self) / 1e9).rounded(toPlaces: 1)) GB"
    }
}
