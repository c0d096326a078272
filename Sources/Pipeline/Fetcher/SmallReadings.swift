import HTTPClient
import Messages
import Support
import Upstream

/// A comic's record, and then its picture.
struct ComicTask: FetchTask {
    let id: ComicID
    let retryBudget: Duration
    var comic: RawComic?

    func begin() -> TaskStep { TaskStep(reads: [Read(.comic(id), retryBudget: retryBudget)]) }

    mutating func absorb(_ outcome: ReadResult, at now: Now) -> TaskStep {
        switch (outcome.result, comic) {
        case (.success(.comic(let comic)), _):
            self.comic = comic
            guard let url = comic.imageURL else { return .last(.comic(comic, nil)) }
            guard let address = WebAddress(url) else { return withoutPicture(comic, "its address is not a URL") }
            return TaskStep(reads: [Read(.comicPicture(address), retryBudget: retryBudget)])
        case (.success(.picture(let picture)), let comic?): return .last(.comic(comic, picture))
        // A comic is read only once, so after a failure that may pass it is better asked for again.
        case (.failure(let failure), let comic?) where failure.kind == .refused:
            return withoutPicture(comic, failure.reason)
        default: return .failed(.comic(id), outcome, at: now)
        }
    }

    private func withoutPicture(_ comic: RawComic, _ reason: String) -> TaskStep {
        .last(.comic(comic, nil), warning: "Comic \(id) has no picture: \(reason).")
    }
}

struct SearchTask: FetchTask {
    let query: String
    let retryBudget: Duration

    func begin() -> TaskStep { TaskStep(reads: [Read(.search(query: query), retryBudget: retryBudget)]) }

    func absorb(_ outcome: ReadResult, at now: Now) -> TaskStep {
        guard case .success(.hits(let hits)) = outcome.result else {
            return .failed(.search(Slug(query: query)), outcome, at: now)
        }
        return .last(.search(query: query, hits: hits))
    }
}
