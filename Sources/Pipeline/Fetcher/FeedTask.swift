import HTTPClient
import Messages
import Support
import Upstream

/// A feed, and the pictures that are not held yet. The feed is published last, so that it can name them all.
struct FeedTask: FetchTask {
    private let name: Slug
    private let validators: Validators?
    private let definition: Digest?
    /// The pictures that the materializer has, or that have been sent to it.
    private var held: Set<Digest>
    private let retryBudget: Duration
    private var page: FeedPage?
    private var awaited: [WebAddress: (name: Digest, entry: String)] = [:]
    private var refusals: [String] = []

    init(name: Slug, validators: Validators?, heldPictures: [Digest], definition: Digest?, retryBudget: Duration) {
        self.definition = definition
        self.name = name
        self.validators = validators
        self.held = Set(heldPictures)
        self.retryBudget = retryBudget
    }

    var readsLeft: Int { max(1, awaited.count) }

    func begin() -> TaskStep { TaskStep(reads: [Read(.feed(name, validators), retryBudget: retryBudget)]) }

    mutating func absorb(_ outcome: ReadResult, at now: Now) -> TaskStep {
        var step = TaskStep()
        switch (outcome.resource, outcome.result) {
        case (.feedPicture(_, let address), let result):
            guard let (pictureName, entry) = awaited.removeValue(forKey: address) else { break }
            if case .success(.picture(let picture)) = result {
                step.snapshots = [.feedPicture(name, name: pictureName, picture)]
                held.insert(pictureName)
            } else if case .failure(let failure) = result {
                refusals.append("that of entry \(entry.abridged(to: 60)): \(failure.reason)")
                if failure.kind != .refused { page?.unreadPictures += 1 }
            }
        case (_, .success(.unchanged)): return .last(.unchanged(.feed(name)))
        case (_, .success(.feed(let page, let skipped, let hint))):
            self.page = page
            step.reads = page.entries.compactMap { pictureRead(for: $0) }
            let skip = skipped > 0 ? "skipped \(skipped) of its entries for having no ID, or a repeated one" : nil
            let remarks = [skip, hint].compactMap { $0 }
            if !remarks.isEmpty { step.warning = "Feed \(name): \(remarks.joined(separator: "; "))." }
        default: return .failed(.feed(name), outcome, definition: definition, at: now)
        }
        guard awaited.isEmpty, var page else { return step }
        // Only a full reply leads to another try at a picture.
        if page.unreadPictures > 0 { page.validators = nil }
        page.expectedPictures = page.entries.compactMap(\.pictureName).filter(held.contains).withoutRepeats()
        if let first = refusals.first {
            step.warning = "Feed \(name): \(refusals.count.counting("picture")) could not be had, such as \(first)."
        }
        step.snapshots.append(.feed(name, page))
        step.isLast = true
        return step
    }

    private mutating func pictureRead(for entry: RawEntry) -> Read? {
        guard let pictureName = entry.pictureName, !held.contains(pictureName),
            let address = entry.imageURL.flatMap({ WebAddress($0) }),
            awaited.updateValue((pictureName, entry.id), forKey: address) == nil
        else { return nil }
        return Read(.feedPicture(name, address), retryBudget: retryBudget)
    }
}
