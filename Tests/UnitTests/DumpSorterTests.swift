import Model
import Platform
import Primitives
import TestSupport
import Testing

@testable import Commands

struct DumpSorterTests {
    private let folder: ScratchFolder
    private let limits = DumpSorter.Limits(
        idsPerRange: 50, maxLeapsBack: 20, maxBufferedBytes: 9000, maxBlockBytes: 200)

    init() throws { folder = try ScratchFolder() }

    private func sort(_ rows: [Item], in folder: String) throws -> (passed: [Item], sorted: [Item]) {
        let sorter = DumpSorter(folder: folder, limits: limits)
        let passed = try stride(from: 0, to: rows.count, by: 30).flatMap {
            try sorter.pass(Array(rows[$0...].prefix(30)))
        }
        var sorted: [Item] = []
        while sorter.count > 0 { sorted += try sorter.takeSorted() }
        return (passed, sorted)
    }

    @Test(arguments: seeds)
    func `shuffled rows come out by ID, none lost, and those of one ID in their order`(seed: UInt64) throws {
        var random = SeededRandom(seed: seed)
        let rows = (0..<600).map { StoreSample.comment(random.number(in: 1...1000), under: 1, text: "Row \($0)") }
        let (passed, sorted) = try sort(rows, in: random.pick([folder.path, folder.path + "/absent"]))
        #expect(passed.count <= 120 && sorted.map(\.id) == sorted.map(\.id).sorted())
        #expect(Dictionary(grouping: passed + sorted, by: \.id) == Dictionary(grouping: rows, by: \.id))
        #expect(Files.names(in: folder.path) == [])
    }

    @Test(arguments: [Array(1...600), Array((1...600).reversed()), Array(300...600) + Array(1...400)])
    func `rows that are roughly in order pass straight through`(ids: [Int]) throws {
        let rows = ids.map { StoreSample.comment($0, under: 1, text: "Kelp") }
        #expect(try sort(rows, in: folder.path).passed == rows)
    }
}
