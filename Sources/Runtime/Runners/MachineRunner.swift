import HTTP
import Machines
import Model
import Observability
import Platform
import Requests

/// Runs a ``Machine`` on one thread, whose single wait covers Kafka, every socket and every timer.
///
/// A reply is parsed and its kids are asked for in the same turn of the loop, with no hop between threads.
package struct MachineRunner: Sendable {
    /// Which records the machine is given.
    package enum Intake: Sendable {
        /// A share of these topics, among the members of the group.
        case share([Topic])
        /// All of `replayed` from its start, and `resumed` from where the group left off.
        case whole(replayed: Topic, resumed: Topic?)
    }

    /// What the runners of one process have in common.
    package struct Context: Sendable {
        let broker: Broker
        let sites: ConfiguredSites
        let http: HTTPClient.Settings
        let slots: RequestSlots
        let mode: RunMode
        package let tracker: PassTracker?

        package init(
            broker: Broker, sites: ConfiguredSites, http: HTTPClient.Settings, concurrency: Int, mode: RunMode,
            tracker: PassTracker?
        ) {
            self.broker = broker
            self.sites = sites
            self.http = http
            self.slots = RequestSlots(count: concurrency)
            self.mode = mode
            self.tracker = tracker
        }
    }

    let context: Context
    let reporter: Reporter
    let group: Topics.Group
    let intake: Intake
    let unreadBytes: UnreadBytes?

    package init(
        context: Context, reporter: Reporter, group: Topics.Group, intake: Intake, unreadBytes: UnreadBytes? = nil
    ) {
        self.context = context
        self.reporter = reporter
        self.group = group
        self.intake = intake
        self.unreadBytes = unreadBytes
    }

    /// Returns when the machine has finished. After losing the broker it makes a new machine and goes on.
    package func run(until stop: StopSignal, makeMachine: @escaping @Sendable (Topics) -> any Machine) async throws {
        let supervisor = Supervisor(broker: context.broker, reporter: reporter, mode: context.mode)
        try await supervisor.run(until: stop) { started in
            try MachineSession(runner: self, makeMachine: makeMachine).run(until: stop, started: started)
        }
    }
}
