import Simulation
import Testing

/// `make test-all` runs hundreds more. A seed that once failed belongs in the second list.
struct SimulationTests {
    @Test(
        arguments: Array(UInt64(0)..<18) + [
            35, 36, 50, 51, 67, 68, 74, 82, 139, 142, 148, 168, 196, 220, 255, 343, 447, 526, 532, 579, 252, 678, 797,
            1034, 1269, 1502, 2118, 2186, 2453, 3126, 3893, 4007, 4162, 4858, 7021, 7575, 9211,
        ])
    func `files, topics and events end exact after any storm`(seed: UInt64) {
        #expect(throws: Never.self) { try Simulation(seed: seed).run() }
    }

    @Test(arguments: [UInt64(1), 2])
    func `a seed always gives the same run`(seed: UInt64) throws {
        #expect(try Simulation(seed: seed).run() == Simulation(seed: seed).run())
    }
}
