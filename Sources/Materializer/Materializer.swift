import Kafka
import Messages
import OutputFolder
import Support

/// Turns snapshots into files, records and events. It blocks, reads no clock, and reaches the world through two ports.
///
/// After any error it must be dropped. A new one on the same store goes on where this one stopped.
package final class Materializer {
    /// A list is rewritten at most this often, and a long one less often still.
    static let summaryDelay = Duration.milliseconds(200)
    static let expiryInterval = Duration.seconds(1)
    static let maxExpiriesPerRound = 256
    /// Every so often this many files are checked for having gone missing.
    static let audit = (interval: Duration.seconds(5), files: 1000)
    /// As long as the broker keeps a tombstone.
    static let memoryOfExpired = Duration.days(30)

    private let store: Store
    private let disk: any Disk
    private let publisher: any Publisher
    private let topics: Topics
    private let settings: MaterializerSettings
    private let editor: Editor
    private let report: (Note) -> Void

    /// The next offset of each partition, as stored.
    package private(set) var offsets: [TopicPartition: Offset] = [:]
    private var held = Set<TopicPartition>()
    private var pending = Fold.Consequences.all
    private var lists = Set<Slug>()
    private var nextSummary = Moment.distantPast
    private var nextExpiry = Moment.distantPast
    private var nextAudit = Moment.distantPast
    private var auditedUpTo = ""
    private var hasPostings = true

    package init(
        store: Store, disk: any Disk, publisher: any Publisher, topics: Topics, settings: MaterializerSettings,
        report: @escaping (Note) -> Void
    ) {
        (self.store, self.disk, self.publisher) = (store, disk, publisher)
        (self.topics, self.settings, self.report) = (topics, settings, report)
        editor = Editor(store: store, disk: disk, isDemo: settings.isDemo)
    }

    /// When ``process(_:at:)`` has work to do even without records.
    package var nextWake: Moment {
        hasPostings ? .distantPast : min(pending.isEmpty ? .distantFuture : nextSummary, nextExpiry, nextAudit)
    }

    /// Comes first. Afterwards ``offsets`` says where to read from.
    /// - Parameters:
    ///   - log: All that the control topic holds.
    ///   - now: The time.
    ///   - freshMark: A random number, used if the store and the broker turn out to be strangers.
    package func bind(to log: [Received], at now: Moment, freshMark: Int) throws {
        let binding = try Binding(
            store: store, topics: topics, settings: settings, log: log, freshMark: freshMark, now: now)
        if binding.isNew, binding.hadBroker, settings.refillsBroker {
            report(
                .log(.warning, "The broker does not hold this store's mark, so every document will be published again.")
            )
        }
        offsets = try store.offsets()
        for control in try store.controls() { if case .listing(let name, _) = control.fact { lists.insert(name) } }
        try announce(binding.announcements)
        repeat { try auditFiles(at: now) } while !auditedUpTo.isEmpty
        try store.transaction { try store.forgetThreads(expiredBefore: now - Self.memoryOfExpired) }
        try deliver(at: now)
        pending = [.lists, .comics, .status]
    }

    /// Takes a batch, which may be empty, and does whatever else is due. When it returns, all of it is on disk and in Kafka.
    package func process(_ records: [Received], at now: Moment) throws {
        var fold = Fold(store: store, editor: editor, isDemo: settings.isDemo, now: now)
        let batch = try sort(records, at: now)
        if !batch.offsets.isEmpty {
            try store.transaction {
                for control in batch.controls { try fold.apply(control) }
                try fold.apply(batch.snapshots)
                try store.save(offsets: batch.offsets)
                pending.formUnion(fold.consequences)
                if now >= nextSummary { try reviseSummaries(at: now) }
            }
            offsets.merge(batch.offsets) { $1 }
        } else if now >= nextSummary, !pending.isEmpty {
            try store.transaction { try reviseSummaries(at: now) }
        }
        try deliver(at: now)
        try announce(fold.receipts)
        if now >= nextSummary, !pending.isEmpty { try announceSummaries(at: now) }
        for note in fold.notes { report(note) }
        if now >= nextExpiry { try expireThreads(at: now) }
        if now >= nextAudit { try auditFiles(at: now) }
    }

    /// Does at once what was put off.
    /// - Parameters:
    ///   - now: The time.
    ///   - isThorough: Whether also to finish a refill, which can be long, and otherwise goes on at the next start.
    package func finish(at now: Moment, isThorough: Bool) throws {
        repeat {
            (nextSummary, nextExpiry) = (.distantPast, .distantPast)
            try process([], at: now)
        } while isThorough && (hasPostings || !pending.isEmpty)
    }

    /// Decodes the records. Junk and lost records are reported before their offsets are stored, so neither goes unsaid.
    private func sort(_ records: [Received], at now: Moment) throws -> (
        snapshots: [Snapshot], controls: [Control], offsets: [TopicPartition: Offset]
    ) {
        var (snapshots, controls, next): ([Snapshot], [Control], [TopicPartition: Offset]) = ([], [], [:])
        var (letters, lost): ([DeadLetter], TopicPartition?) = ([], nil)
        for record in records where !held.contains(record.source) {
            let expected = next[record.source] ?? offsets[record.source] ?? 0
            let isControl = record.source.topic == topics[.control]
            guard !isControl || record.offset >= expected else {
                throw Failure(.passing, cause: "The broker has lost its records.", remedy: "")
            }
            do {
                if isControl {
                    controls.append(try Control(decoding: record.value))
                } else if record.value != Snapshot.spacer {
                    snapshots.append(try Snapshot(decoding: record.value))
                }
            } catch {
                guard case .junk = error else {
                    held.insert(record.source)
                    report(.hold(record, error))
                    continue
                }
                letters.append(DeadLetter(record, worker: "materializer", cause: error.description))
            }
            if !isControl, record.offset != expected { lost = record.source }
            next[record.source] = record.offset + 1
        }
        for control in controls { if case .listing(let name, _) = control.fact { lists.insert(name) } }
        for letter in letters { try publisher.send(letter.record(in: topics), token: 0) }
        if !letters.isEmpty { _ = try publisher.flush() }
        for letter in letters { report(.setAside(letter)) }
        if let lost {
            report(
                .log(.warning, "Records of \(lost) were dropped before they were read. Asking for everything again."))
            try announce([Control(.alarm, stamp: now)])
        }
        return (snapshots, controls, next)
    }

    private func deliver(at now: Moment) throws {
        let courier = Courier(store: store, editor: editor, disk: disk, publisher: publisher, topics: topics)
        for note in try courier.deliver(at: now) { report(note) }
        hasPostings = try store.hasPostings()
    }

    private func announce(_ controls: [Control]) throws {
        guard !controls.isEmpty else { return }
        for control in controls { try publisher.send(topics.record(control), token: 0) }
        _ = try publisher.flush()
    }

    // MARK: What follows from many documents

    private func reviseSummaries(at now: Moment) throws {
        if pending.contains(.lists) {
            for name in lists.sorted() { try editor.revise(.list(name.description), at: now) }
        }
        if pending.contains(.comics) { try editor.revise(.comicIndex, at: now) }
    }

    private func announceSummaries(at now: Moment) throws {
        let followed = try store.followedCount()
        var facts: [Control.Fact] = []
        if pending.contains(.following) { facts.append(.followedThreads(try store.followedThreads())) }
        if pending.contains(.comics) { facts.append(.heldComics(try store.heldComics())) }
        try announce(facts.map { Control($0, stamp: now) })
        if case .sources(let sources) = try store.control(like: .sources([]))?.fact {
            let status = StatusFile(
                sources: sources, followed: followed, incomplete: try store.incompleteThreads(), now: now)
            try disk.write(status.jsonBytes, to: OutputFolder.statusPath)
            report(.status(sources, followed: followed, incomplete: status.incomplete.count))
        }
        pending = []
        // Their cost grows with their length, so a fixed delay would make a long crawl's cost grow with its square.
        nextSummary = now + min(max(Self.summaryDelay, .microseconds(400) * followed), .seconds(3))
    }

    // MARK: Housekeeping

    private func expireThreads(at now: Moment) throws {
        nextExpiry = now + Self.expiryInterval
        guard let retain = settings.retain else { return }
        let roots = try store.threads(unfollowedBefore: now - retain, limit: Self.maxExpiriesPerRound)
        guard !roots.isEmpty else { return }
        var fold = Fold(store: store, editor: editor, isDemo: settings.isDemo, now: now)
        try store.transaction {
            for root in roots { try fold.expire(root) }
            try store.forgetThreads(expiredBefore: now - Self.memoryOfExpired)
        }
        pending.formUnion(fold.consequences)
        try deliver(at: now)
    }

    private func auditFiles(at now: Moment) throws {
        let paths = try store.filePaths(after: auditedUpTo, limit: Self.audit.files)
        auditedUpTo = paths.count < Self.audit.files ? "" : paths.last ?? ""
        nextAudit = now + Self.audit.interval
        let missing = paths.filter { !disk.exists($0) }
        guard !missing.isEmpty else { return }
        try store.transaction { for path in missing { try store.postMissingFile(path) } }
        hasPostings = true
    }
}
