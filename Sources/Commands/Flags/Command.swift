enum Command: String, CaseIterable, Sendable {
    case run, produce, fetch, materialize, broker, serve, status, health
    case deadLetters = "dead-letters"
    case demoSite = "demo-site"

    var summary: String {
        switch self {
        case .run: "Run every worker in one process. Without --brokers it embeds a broker."
        case .produce: "Poll the sources and publish jobs."
        case .fetch: "Resolve jobs. Run as many as there are partitions."
        case .materialize: "Write the files and the public topics."
        case .broker: "Run the embedded broker alone, and print its address."
        case .serve: "Serve the reader: a web page and a JSON API over the output folder."
        case .status: "Show what is wrong, each source's age, incomplete threads, lag and dead letters."
        case .demoSite: "Serve the made-up site at --listen, for workers that are given --demo-site."
        case .health: "Ask the process at --listen whether it is well. For health checks."
        case .deadLetters: "Show what was given up on, or queue it again."
        }
    }

    /// The words of which one must follow the command's name.
    var verbs: [String] { self == .deadLetters ? ["list", "replay"] : [] }
}
