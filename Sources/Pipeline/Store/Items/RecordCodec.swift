import Model
import Platform
import Primitives
import SQLite
import Wire

/// Turns an item into the `record` of its row, and back.
///
/// A record is one byte that names its dictionary, and then the item's fields and its doubts as a zstd frame.
/// Dictionary 0 is empty. The store trains the others on its own items, as it grows.
final class RecordCodec {
    static let maxSamples = 8000
    /// How many items the store holds when it trains each dictionary. The first is quick to make. The second has enough
    /// samples to be as good as any, and takes most of a second.
    private static let itemsBeforeTraining = [1000, 200_000]
    private static let maxDictionaryBytes = 64 << 10
    /// Only the start of a long item is learned from, which bounds the time that training takes.
    private static let maxSampleBytes = 2000

    private let database: Database
    private var compressors: [UInt8: Zstandard] = [0: Zstandard(dictionary: [])]
    private var newestDictionary: UInt8?
    private var newestEncoder: RecordEncoder?

    init(database: Database) { self.database = database }

    func isTrainingDue(holding items: Int) throws -> Bool {
        try Self.itemsBeforeTraining.count { $0 <= items } > dictionaryForWriting()
    }

    /// For the newest dictionary.
    func encoder() throws -> RecordEncoder {
        if let newestEncoder { return newestEncoder }
        let number = try dictionaryForWriting()
        let encoder = RecordEncoder(number: number, dictionary: try dictionary(number) ?? [])
        newestEncoder = encoder
        return encoder
    }

    func decode(_ record: UnsafeRawBufferPointer, id: ItemID) throws -> (item: Item, doubts: [ItemID: Stamp]) {
        guard let dictionary = record.first, let compressor = try compressor(dictionary) else {
            throw DamagedRow(id: id, reason: "its dictionary, number \(record.first ?? 0), is lost")
        }
        do {
            var wire = WireReader(try compressor.decompress(UnsafeRawBufferPointer(rebasing: record.dropFirst())))
            let item = try Item(id: id, fieldsFrom: &wire)
            return (item, wire.isAtEnd ? [:] : try wire.read())
        } catch {
            throw DamagedRow(id: id, reason: "it does not decompress: \(error)")
        }
    }

    /// For a value that is large enough to need no dictionary.
    func pack(_ bytes: [UInt8]) -> [UInt8] {
        var packed: [UInt8] = []
        compressors[0]?.compress(bytes, into: &packed)
        return packed
    }

    func unpack(_ packed: UnsafeRawBufferPointer) throws(WireError) -> [UInt8] {
        do { return try compressors[0]?.decompress(packed) ?? [] } catch {
            throw .malformed("it does not decompress: \(error)")
        }
    }

    /// Call within a transaction. If there is nothing to learn from the items, the dictionary is empty.
    func train(on items: [Item]) throws {
        let samples = items.map { item in
            var wire = WireWriter()
            item.writeFields(to: &wire)
            return Array(wire.bytes.prefix(Self.maxSampleBytes))
        }
        let bytes = Zstandard.dictionary(trainedOn: samples, maxBytes: Self.maxDictionaryBytes) ?? []
        let number = try dictionaryForWriting() + 1
        try database.run("INSERT INTO dictionaries VALUES (?, ?)", Int(number), bytes)
        newestDictionary = number
        newestEncoder = nil
    }

    private func dictionaryForWriting() throws -> UInt8 {
        if let newestDictionary { return newestDictionary }
        let newest = UInt8(clamping: try database.first("SELECT max(number) FROM dictionaries") { $0.int(0) } ?? 0)
        newestDictionary = newest
        return newest
    }

    private func compressor(_ number: UInt8) throws -> Zstandard? {
        if let compressor = compressors[number] { return compressor }
        compressors[number] = try dictionary(number).map(Zstandard.init)
        return compressors[number]
    }

    private func dictionary(_ number: UInt8) throws -> [UInt8]? {
        try database.first("SELECT bytes FROM dictionaries WHERE number = ?", Int(number)) { $0.bytes(0) }
    }
}
