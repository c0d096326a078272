import Observability
import Platform
import Primitives
import SQLite
import Search
import Store

/// The archive as a command asks it: with an index that is up to date, and with errors in words for the user.
struct ArchiveAccess: Sendable {
    /// How often to look whether another process has finished with the index.
    private static let pollInterval = Duration.milliseconds(20)
    /// A query that meets damage has the index made again. If that keeps happening, the disk is at fault.
    private static let maxAttempts = 3

    private let archive: Archive
    private let state: String
    private let log: Log
    private let maxIndexingTime: Duration?

    /// - Parameters:
    ///   - store: The store's folder, if that is not `state`.
    ///   - state: Where the index is kept.
    ///   - log: Shows the progress of indexing.
    ///   - maxIndexingTime: How long one question waits for the index. Nil is for as long as that takes.
    init(store: String? = nil, state: String, log: Log, maxIndexingTime: Duration? = nil) {
        archive = Archive(storeFolder: store ?? state, indexFolder: state)
        self.state = state
        self.log = log
        self.maxIndexingTime = maxIndexingTime
    }

    /// Brings the index up to date, or waits for whoever is doing so, and then runs `body`, perhaps more than once.
    /// The limit is on `body` alone. With no store, nothing is written.
    func ask<Value>(
        within limit: Duration, until stop: StopSignal = StopSignal(), _ body: (ArchiveView) throws -> Value
    )
        throws -> Value
    {
        try readStore(in: archive.storeFolder, log: log) { store in
            for _ in 0..<Self.maxAttempts {
                let reached = try catchUp(with: store, until: stop)
                if let value = try read(within: limit, ifIndexHas: reached, body) { return value }
            }
            throw Failure(
                .fatal, cause: "The index in \(state) was found damaged each time that it was made.",
                remedy: "Check that disk.")
        }
    }

    /// Returns the last change that the index then has.
    private func catchUp(with store: Store, until stop: StopSignal) throws -> Int {
        var bar = ProgressBar(log: log, worker: "index")
        defer { log.setFooter("") }
        func show(_ progress: Indexer.Progress) {
            guard !progress.isCurrent else { return }
            let share = Double(progress.indexed) / Double(progress.latest)
            let activity = progress.isWaiting ? "Waiting for another process to index" : "Indexing"
            bar.draw((share, "\(activity) the store, \(Int(share * 100))%"))
        }
        let indexer = Indexer(of: archive, report: show) { log.write(.warning, "index", $0) }
        let began = Instant.now
        while !stop.isRaised {
            let progress = try step(indexer, from: store, until: stop)
            guard !progress.isCurrent else { return progress.indexed }
            show(progress)
            if let maxIndexingTime, .now - began >= maxIndexingTime {
                throw Failure(
                    .transient,
                    cause: "The search index is being made, and is \(100 * progress.indexed / progress.latest)% done.",
                    remedy: "Each call adds to it. `threadmill count --by year` finishes it, and shows its progress.")
            }
            if progress.isWaiting { stop.wait(atMost: Self.pollInterval) }
        }
        throw Interrupted("Stopped. What has been indexed is kept.")
    }

    private func step(_ indexer: Indexer, from store: Store, until stop: StopSignal) throws -> Indexer.Progress {
        func unwritable(_ error: any Error) -> Failure {
            Failure(
                .fatal, cause: "Cannot bring the index in \(state) up to date: \(error).",
                remedy: "Check that the folder has room and may be written, or keep the index elsewhere with --state, "
                    + "and name the store with --store.")
        }
        do { return try indexer.step(from: store, until: stop) } catch let error as SystemError {
            throw unwritable(error)
        } catch let error as DatabaseError where error.kind == .unavailable {
            throw unwritable(error)
        }
    }

    /// Nil if the index has since been found damaged, or deleted. It would then pass for an empty one.
    private func read<Value>(within limit: Duration, ifIndexHas change: Int, _ body: (ArchiveView) throws -> Value)
        throws
        -> Value?
    {
        do {
            return try archive.read(within: limit) { view in
                guard try view.progress.indexed >= change else { return nil }
                guard try !view.isEmpty else {
                    throw Failure(
                        .fatal, cause: "The store in \(archive.storeFolder) has no stories or comments.",
                        remedy: "Fill it with run, backfill or import.")
                }
                return try body(view)
            }
        } catch let error as DatabaseError where error.kind == .timedOut {
            throw QueryTimeout(limit: limit)
        }
    }
}

/// A query has been stopped at its limit.
struct QueryTimeout: Error, CustomStringConvertible {
    let limit: Duration

    var description: String {
        "The query was stopped after \(limit.spoken), with no answer. Narrow it with more words, or with dates."
    }
}
