import Model
import Observability
import Platform
import Primitives

/// `threadmill import`: hands a dump's rows to the store's writer, and says what they lack and how to mend that.
struct ImportCommand {
    /// A slow pipe's rows wait this long for more to join them.
    private static let chunkPatience = Duration.seconds(1)

    let paths: [String]
    let configuration: Configuration
    let monitor: Monitor
    private let began = Instant.now

    func run(until stop: StopSignal) throws -> ExitStatus {
        let dump = try DumpReader(paths: paths)
        // No store is made for input that has no item.
        var first: [Item]? = []
        while first == [], !dump.isAtEnd, !stop.isRaised {
            first = try dump.next(waitingAtMost: Self.chunkPatience, until: stop)
        }
        guard !stop.isRaised else { throw Interrupted("Stopped before any row was read.") }
        guard dump.itemCount > 0 else {
            throw Failure(
                .fatal, cause: "The dump is empty.", remedy: "If it comes by a pipe, check the command that feeds it.")
        }

        let session = OrderSession(.importDump, configuration: configuration, monitor: monitor, until: stop)
        let sorter = DumpSorter(folder: configuration.state)
        // The rows before a failure are made into threads before it is said.
        var failure: Failure?
        var isRead: Bool { failure != nil || (dump.isAtEnd && first == nil) }
        session.nextChunk = {
            var items: [Item] = []
            do throws(Failure) {
                if isRead {
                    items = try sorter.takeSorted()
                } else if let rows = first.take() {
                    items = try sorter.pass(rows)
                } else {
                    items = try sorter.pass(dump.next(waitingAtMost: Self.chunkPatience, until: stop))
                }
            } catch {
                failure = failure ?? error
            }
            return (items, isRead && sorter.count == 0)
        }
        session.describe = { report in
            guard isRead else { return describe(dump) }
            let sorted = "Storing the rows that were sorted, \(sorter.count.grouped) to go"
            return (1, sorter.count > 0 ? sorted : "Making threads, \(report.pending.grouped) to go")
        }
        guard let report = try session.run(), report.state == .done else {
            throw Interrupted("Stopped. What was stored is kept, and the same command finishes the job.")
        }
        summarize(dump, report)
        if let failure { throw failure }
        return dump.skippedCount > 0 ? .incomplete : .done
    }

    private func describe(_ dump: DumpReader) -> (share: Double, words: String) {
        let rate = Int(Double(dump.itemCount) / max((.now - began).inSeconds, 0.001))
        let rows = "\(dump.itemCount.counting("row")), \(rate.grouped)/s"
        guard let total = dump.totalBytes, total > 0 else { return (0, rows) }
        let share = Double(dump.bytesRead) / Double(total)
        return (share, "\(Int(share * 100))%, \(rows)")
    }

    private func summarize(_ dump: DumpReader, _ report: OrderReport) {
        let held = dump.itemCount - report.taken
        let rest = held > 0 ? " The store had \(held.grouped) already, as they are or newer." : ""
        say(.info, "Took \(report.taken.counting("item")) in \((.now - began).spoken).\(rest)")
        for line in dump.skipped { say(.warning, line) }
        if dump.skippedCount > 0 { say(.warning, "Skipped \(dump.skippedCount.counting("line")).") }
        if report.incompleteThreads > 0 || report.orphans > 0 {
            say(
                .info,
                "The store has \(report.incompleteThreads.counting("thread")) in which replies or their order are lacking, "
                    + "and \(report.orphans.counting("comment")) whose story is not held.")
        }
        guard let span = dump.span else { return }
        say(
            .info,
            "To fill the gaps and bring the scores up to date: threadmill backfill --ids \(span.lowerBound)-\(span.upperBound) "
                + "--store-only\(configuration.placeFlags)")
    }

    private func say(_ level: Log.Level, _ message: String) { monitor.log.write(level, "import", message) }
}
