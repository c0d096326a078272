import Observability
import Platform
import Primitives
import Reader
import Search
import Store

/// `threadmill mcp`: the archive and the site as tools for a language model, on standard input and output.
struct MCPCommand: Sendable {
    /// A client gives up on a call long before a fetcher would give up on the site.
    private static let defaultRetryFor = Duration.seconds(5)
    private static let maxIndexingTime = Duration.seconds(30)

    private let isOffline: Bool
    private let retryFor: Duration
    private let queryLimit: Duration

    init(_ arguments: Arguments) {
        isOffline = arguments[Settings.offline]
        retryFor = arguments.explicit(Settings.retryFor) ?? Self.defaultRetryFor
        queryLimit = arguments[Settings.queryTimeout]
    }

    /// Blocks until the input ends. Neither the store nor the network is touched before a call needs it.
    func run(configuration: Configuration, log: Log) throws -> ExitStatus {
        let archive = Archive(storeFolder: configuration.reader.store, indexFolder: configuration.state)
        let access = ArchiveAccess(
            store: configuration.reader.store, state: configuration.state, log: log,
            maxIndexingTime: Self.maxIndexingTime)
        let server = StdioServer(version: version, write: StandardOutput.write) { stop in
            ToolSources(
                archive: LocalArchive(archive: archive, access: access, queryLimit: queryLimit, log: log, stop: stop),
                site: isOffline ? nil : DirectSite(configuration: configuration, retryFor: retryFor, stop: stop))
        }
        try server.run(reading: InputFile("-"))
        return .done
    }
}

/// The store on this machine, for one call.
private struct LocalArchive: ToolArchive {
    let archive: Archive
    let access: ArchiveAccess
    let queryLimit: Duration
    let log: Log
    let stop: StopSignal

    func read<Value>(_ body: (Store) throws -> Value) throws -> Value {
        try upgradeStore(in: archive.storeFolder, log: log)
        do { return try archive.readStore(body) } catch { throw Store.explain(error, folder: archive.storeFolder) }
    }

    func query<Value>(_ body: (ArchiveView) throws -> Value) throws -> Value {
        try access.ask(within: queryLimit, until: stop, body)
    }
}
