import HTTPServer
import Support
import Synchronization

/// Serves a ``DemoWorld`` on a loopback port.
package final class DemoServer: Sendable {
    package struct State: Sendable {
        package var world: DemoWorld
        /// How long each reply is held back.
        package var latency = Duration.zero
        /// Answers in the world's place, where it gives an answer.
        package var interceptor: (@Sendable (Request) -> Response?)?
        package fileprivate(set) var itemRequests = 0
    }

    private final class Shared: Sendable {
        let state: Mutex<State>

        init(_ state: State) { self.state = Mutex(state) }
    }

    private let shared: Shared
    private let server: HTTPServer

    package init(world: DemoWorld) {
        let shared = Shared(State(world: world))
        self.shared = shared
        server = HTTPServer { request in
            shared.state.withLock { state in
                if request.path.starts(with: ["v0", "item"]) { state.itemRequests += 1 }
                var response = state.interceptor?(request) ?? state.world.respond(to: request)
                response.delay += state.latency
                return response
            }
        }
    }

    /// - Parameters:
    ///   - address: Where to listen.
    ///   - identity: A certificate and key, to serve over TLS.
    package func start(
        at address: ListenAddress = .anyLoopbackPort, identity: (certificate: String, key: String)? = nil
    ) throws(Failure) -> ListenAddress {
        var settings = HTTPServer.Settings()
        (settings.maxConnections, settings.identity) = (8192, identity)
        return try server.start(at: address, settings: settings)
    }

    package func stop() { server.stop() }

    @discardableResult package func update<Value: Sendable>(_ change: (inout State) -> Value) -> Value {
        shared.state.withLock { change(&$0) }
    }

    /// Changes the world, one thing at each interval, until told to stop. It blocks.
    package func live(every interval: Duration, until stop: StopSignal) {
        while !stop.wait(atMost: interval) {
            update { state in
                state.world.time = WallTime.now.unixSeconds
                state.world.live()
            }
        }
    }
}
