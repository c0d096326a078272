import Model
import Primitives
import Wire

extension ProducerRecord {
    /// One line, for finding out why a seed fails.
    var summary: String {
        "\(topic) \(String(utf8: key ?? [])) \(message ?? String(utf8: value ?? []))"
    }

    private var message: String? {
        if let job = try? Job(decoding: value) {
            guard case .items(let reads) = job.work else { return "\(job.work)" }
            return "\(reads.summary) at \(job.issuedAt.microseconds)"
        }
        if let snapshot = try? Snapshot(decoding: value) {
            switch snapshot.content {
            case .items(let batch):
                let reads = batch.reads.map(\.summary).joined(separator: "; ")
                return "\(batch.job.summary)\(batch.isLast ? "" : ", in part"): \(reads)"
            case .dump(let chunk): return "chunk \(chunk.number): \(chunk.items.map(\.summary).joined(separator: "; "))"
            default: return "\(snapshot.content)"
            }
        }
        return (try? Control(decoding: value)).map { "\($0.fact) at \($0.stamp.microseconds)" }
    }
}

extension ReadJob {
    fileprivate var summary: String { "\(priority) \(reach) of \(ids)\(order.map { " for order \($0)" } ?? "")" }
}

extension ItemRead {
    fileprivate var summary: String { item.map { "\($0.summary) at \(stamp.microseconds)" } ?? "\(id) \(outcome)" }
}

extension Item {
    var summary: String {
        let content = score.map { "score \($0)" } ?? text ?? "deleted"
        return "\(id)\(parent.map { " under \($0)" } ?? "") \(kids) \(content)"
    }
}
