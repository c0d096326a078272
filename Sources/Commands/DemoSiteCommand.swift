import Demo
import Observability
import Platform

/// `threadmill demo-site`: the made-up site alone, changing once a second, for workers in other processes.
func serveDemoSite(_ configuration: Configuration, monitor: Monitor, until stop: StopSignal) async throws -> ExitStatus
{
    let site = DemoServer { monitor.respond(to: $0) }
    defer { site.stop() }
    let address = try site.start(at: configuration.listen ?? .anyLoopbackPort)
    monitor.log.write(.info, "demo-site", "Serving a made-up site at \(address).")
    try await onOwnThread(named: "demo") { site.live(every: .seconds(1), until: stop) }
    return .done
}
