import Kafka
import Materializer
import Messages
import OutputFolder
import SQLite
import Support

/// Drives a real materializer over a real store. Any call to the disk or the broker may be its last.
final class SimulatedMaterializer: Disk, Publisher {
    private let environment: Environment
    private let settings: MaterializerSettings
    private let database: Database
    private var materializer: Materializer?
    private var unsent: [Record] = []
    private var synced: [String: [UInt8]] = [:]
    private(set) var files: [String: [UInt8]] = [:]
    var downUntil = Moment.distantPast

    init(settings: MaterializerSettings, in environment: Environment) throws {
        (self.settings, self.environment) = (settings, environment)
        database = try Database(path: ":memory:")
    }

    func step() throws {
        guard environment.now >= downUntil else { return }
        do {
            let materializer = try materializer ?? start()
            let batch = environment.topics.all(.snapshots, .control).flatMap { source in
                environment.records(in: source, from: materializer.offsets[source] ?? 0).prefix(
                    environment.strikes(0.3) ? 1 : 50)
            }
            guard !batch.isEmpty || materializer.nextWake <= environment.now else { return }
            try withFullDisk(environment.strikes(0.03)) { try materializer.process(batch, at: environment.now) }
        } catch is Crash {
            crash()
        }
    }

    /// Some records that were on their way arrive. If it was the power that failed, files that were not synced are undone.
    func crash() {
        for record in unsent.prefix(environment.random.number(in: 0...unsent.count)) { environment.append(record) }
        (materializer, unsent) = (nil, [])
        if environment.random.chance(0.5) { files = synced }
        downUntil = environment.now + .milliseconds(environment.random.number(in: 0...1500))
    }

    /// For a broker that is gone: nothing that was on its way arrives.
    func disconnect() { (materializer, unsent) = (nil, []) }

    func loseAFile() {
        guard !files.isEmpty else { return }
        let path = environment.random.pick(files.keys.sorted())
        (files[path], synced[path]) = (nil, nil)
    }

    private func start() throws -> Materializer {
        let store = try Store(
            database: database, isDemo: false, checkingEveryPage: false, seed: environment.random.next())
        let fresh = Materializer(
            store: store, disk: self, publisher: self, topics: environment.topics, settings: settings
        ) { _ in }
        let log = environment.records(in: TopicPartition(environment.topics[.control], 0), from: 0)
        try fresh.bind(to: Array(log), at: environment.now, freshMark: environment.random.number(in: 0...Int.max))
        materializer = fresh
        return fresh
    }

    /// Makes the store fail in the middle of a transaction.
    private func withFullDisk(_ isFull: Bool, _ body: () throws -> Void) throws {
        guard isFull else { return try body() }
        let table = environment.random.pick(["thread_items", "documents", "outbox", "offsets"])
        try database.execute(
            script: "CREATE TEMP TRIGGER full BEFORE INSERT ON \(table) BEGIN SELECT RAISE(ABORT, 'full'); END")
        defer { try? database.execute(script: "DROP TRIGGER full") }
        do { try body() } catch let error as DatabaseError where error.description == "full" { throw Crash() }
    }

    private func risk(_ probability: Double) throws { if environment.strikes(probability) { throw Crash() } }

    func write(_ bytes: [UInt8], to path: String) throws {
        try risk(0.01)
        files[path] = bytes
    }

    func remove(_ path: String) throws {
        try risk(0.01)
        files[path] = nil
    }

    func sync(_ paths: [String]) throws {
        try risk(0.03)
        for path in paths { synced[path] = files[path] }
    }

    func exists(_ path: String) -> Bool { files[path] != nil }
    func head(of path: String, maxBytes: Int) -> [UInt8]? { files[path].map { Array($0.prefix(maxBytes)) } }

    func send(_ record: Record, token: Int) throws {
        try risk(0.002)
        unsent.append(record)
    }

    func flush() throws -> [Int] {
        try risk(0.03)
        for record in unsent { environment.append(record) }
        unsent = []
        try risk(0.02)
        return []
    }
}
