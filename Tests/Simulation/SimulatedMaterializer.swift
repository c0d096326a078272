import DocumentFormat
import Materializer
import Model
import Primitives
import SQLite
import Store

/// Drives a real materializer over a real store. Any call to the disk or the broker may be its last.
final class SimulatedMaterializer: Disk, Publisher {
    let clock: HostClock
    private let environment: Environment
    private let broker: SimulatedBroker
    private let settings: MaterializerSettings
    private let database: Database
    private var materializer: Materializer?
    /// As the latest materializer opened it.
    private(set) var store: Store
    private var direct: [OrderMessage] = []
    private var reports: [OrderReport] = []
    private(set) var deletions = DeletionWatch()
    private var backedUpDeletions = DeletionWatch()
    /// The first rule that an output of this turn has broken.
    private var flaw: String?
    /// The files that have not been written since a fault changed them.
    private(set) var damaged = Set<String>()
    private var unsent: [(record: ProducerRecord, token: Int)] = []
    private var synced: [String: [UInt8]] = [:]
    private(set) var files: [String: [UInt8]] = [:]
    /// An earlier content of each file that has been replaced.
    private var olderFiles: [String: [UInt8]] = [:]
    private var backedUpTables: [String] = []
    /// Why it is not ready, or nil if it is.
    private(set) var stall: String? = "starting"
    var downUntil = WallTime.distantPast

    init(settings: MaterializerSettings, broker: SimulatedBroker, in environment: Environment) throws {
        self.settings = settings
        self.broker = broker
        self.environment = environment
        clock = HostClock(in: environment)
        database = try Database(path: ":memory:")
        store = try Store(writing: database, isDemo: false, seed: environment.random.next())
    }

    func step() throws {
        guard environment.now >= downUntil else { return }
        do {
            let materializer = try materializer ?? start()
            let batch = broker.topics.all(.snapshots, .control).flatMap { partition in
                broker.records(in: partition, from: materializer.offsets[partition] ?? 0).prefix(batchSize)
            }
            let isDue = materializer.nextWake(after: clock.now.instant) <= clock.now.instant
            guard isDue || !batch.isEmpty || !direct.isEmpty else { return }
            let changes = try totalChanges
            try withFullDisk(environment.strikes(.fullDisk, 0.05)) {
                try materializer.process(batch, direct: direct, at: clock.now)
            }
            direct = []
            deletions.note(batch)
            guard try totalChanges != changes else { return }
            if let flaw = try flaw ?? StoreInvariants.flaw(in: database) ?? deletions.flaw(in: store) {
                throw Simulation.Shortfall(description: flaw)
            }
        } catch is Crash {
            crash()
        }
    }

    /// As a command does that runs beside it. The message is lost if it is down.
    func hand(_ message: OrderMessage) { if materializer != nil { direct.append(message) } }

    func takeReports() -> [OrderReport] {
        defer { reports = [] }
        return reports
    }

    func noteForgotten(_ ids: Set<Int>) { deletions.note(forgotten: ids) }

    private var totalChanges: Int? { get throws { try database.first("SELECT total_changes()") { $0.int(0) } } }

    /// What the store is still waiting for.
    var openWork: [String] {
        let sql = """
            SELECT printf('read %d: reason %d, reach %d, thread %d, order %d, since %d, due %d, tries %d, failed %d',
                id, reason, reach, thread, backfill, since, due, tries, has_failed) FROM schedule WHERE reason < 5
            UNION ALL SELECT printf('orphan %d of %d', id, parent) FROM items WHERE thread IS NULL AND record NOT NULL
            UNION ALL SELECT printf('thread %d: life %d, missing %s', id, life, missing) FROM threads
            """
        return (try? database.rows(sql) { $0.text(0) }) ?? []
    }

    private var batchSize: Int {
        environment.strikes(.slowBroker, 0.3) || environment.plan.has(.tinySnapshots) ? 1 : 50
    }

    /// Some records that were on their way arrive. If it was the power that failed, files that were not synced are undone.
    func crash() {
        for (record, _) in unsent.prefix(environment.random.number(in: 0...unsent.count)) { broker.append(record) }
        disconnect()
        if environment.random.chance(0.5) { files = synced }
        downUntil = environment.now + .milliseconds(environment.random.number(in: 0...1500))
    }

    /// Nothing that was on its way arrives.
    func disconnect() {
        materializer = nil
        unsent = []
        direct = []
        stall = "starting"
    }

    /// Deletes a file, empties it, or puts an older copy in its place.
    func damageAFile() {
        guard !files.isEmpty else { return }
        let path = environment.random.pick(files.keys.sorted())
        files[path] = environment.random.pick([nil, [], olderFiles[path]])
        synced[path] = files[path]
        damaged.insert(path)
    }

    /// The first call makes a backup of the store, and each later one restores it. Returns whether it has restored.
    func backUpOrRestore() throws -> Bool {
        guard materializer != nil else { return false }
        guard !backedUpTables.isEmpty else {
            backedUpTables = try database.rows("SELECT name FROM sqlite_schema WHERE type = 'table'") { $0.text(0) }
            for table in backedUpTables {
                try database.execute(script: "CREATE TEMP TABLE backup_\(table) AS SELECT * FROM \(table)")
            }
            backedUpDeletions = deletions
            return false
        }
        environment.note("the store is restored")
        disconnect()
        deletions = backedUpDeletions
        for table in backedUpTables {
            try database.execute(script: "DELETE FROM \(table); INSERT INTO \(table) SELECT * FROM backup_\(table)")
        }
        return true
    }

    private func start() throws -> Materializer {
        guard !broker.isFrozen else { throw Crash() }
        environment.note("the materializer starts")
        store = try Store(writing: database, isDemo: false, seed: environment.random.next())
        let fresh = try Materializer(
            store: store, disk: self, publisher: self, topics: broker.topics, settings: settings,
            controlLog: Array(broker.records(in: broker.control, from: 0)),
            freshToken: environment.random.number(in: 0...Int.max), at: clock.now
        ) { [unowned self] note in
            if case .order(let report) = note { reports.append(report) }
            if case .report(.health(let problems)) = note {
                stall = problems.first { $0.severity == .stalled }?.description
            }
        }
        materializer = fresh
        return fresh
    }

    /// Makes the store fail in the middle of a transaction.
    private func withFullDisk(_ isFull: Bool, _ body: () throws -> Void) throws {
        guard isFull else { return try body() }
        let table = environment.random.pick(["threads", "documents", "items", "schedule", "offsets"])
        try database.execute(
            script: "CREATE TEMP TRIGGER full BEFORE INSERT ON \(table) BEGIN SELECT RAISE(ABORT, 'full'); END")
        defer { try? database.execute(script: "DROP TRIGGER full") }
        do { try body() } catch let error as DatabaseError where error.description == "full" { throw Crash() }
    }

    private func risk(_ probability: Double) throws { if environment.strikes(.crashes, probability) { throw Crash() } }

    // MARK: Disk

    func write(_ bytes: [UInt8], to path: String) throws {
        try risk(0.01)
        flaw = flaw ?? deletions.flaw(in: bytes, named: path)
        olderFiles[path] = files.updateValue(bytes, forKey: path)
    }

    /// A crash leaves half of it written.
    func write(_ bytes: [UInt8], to path: String, from offset: Int) throws {
        let kept = files[path, default: []].prefix(offset)
        files[path] = Array(kept + bytes.prefix(bytes.count / 2))
        try risk(0.01)
        files[path] = Array(kept) + bytes
    }

    func remove(_ path: String) throws {
        try risk(0.01)
        files[path] = nil
    }

    func sync(_ paths: [String]) throws {
        try risk(0.03)
        for path in paths { synced[path] = files[path] }
        damaged.subtract(paths)
    }

    func size(of path: String) -> Int? { files[path]?.count }
    func read(_ path: String, from offset: Int, maxBytes: Int) -> [UInt8]? {
        files[path].map { Array($0.dropFirst(offset).prefix(maxBytes)) }
    }

    func documents(of kind: DocumentKind) -> [DocumentKey] {
        files.keys.compactMap(DocumentKey.init(path:)).filter { $0.kind == kind }
    }

    // MARK: Publisher

    func send(_ record: ProducerRecord, token: Int) throws {
        try risk(0.002)
        flaw = flaw ?? deletions.flaw(in: record.value, named: "a record on \(record.topic)")
        unsent.append((record, token))
    }

    func flush() throws -> [Int] {
        guard !broker.isFrozen else {
            unsent = []
            throw Crash()
        }
        try risk(0.03)
        let refused = unsent.filter { !broker.append($0.record) }.map(\.token)
        unsent = []
        try risk(0.02)
        return refused
    }
}
