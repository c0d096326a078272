import HTTPClient
import Messages
import Support
import Upstream

/// A comic's record, and then its picture.
struct ComicReading: Reading {
    let id: ComicID
    let patience: Duration
    var comic: RawComic?

    func begin() -> Step { Step(reads: [Read(.comic(id), patience: patience)]) }

    mutating func absorb(_ outcome: Outcome, at now: Now) -> Step {
        switch (outcome.result, comic) {
        case (.success(.comic(let comic)), _):
            self.comic = comic
            guard let url = comic.imageURL else { return .last(.comic(comic, nil)) }
            guard let address = WebAddress(url) else { return withoutPicture(comic, "its address is not a URL") }
            return Step(reads: [Read(.comicPicture(address), patience: patience)])
        case (.success(.picture(let picture)), let comic?): return .last(.comic(comic, picture))
        // A comic is read only once, so after a failure that may pass it is better asked for again.
        case (.failure(let failure), let comic?) where failure.kind == .refused:
            return withoutPicture(comic, failure.reason)
        default: return .failed(.comic(id), outcome, at: now)
        }
    }

    private func withoutPicture(_ comic: RawComic, _ reason: String) -> Step {
        .last(.comic(comic, nil), warning: "Comic \(id) has no picture: \(reason).")
    }
}

struct SearchReading: Reading {
    let query: String
    let patience: Duration

    func begin() -> Step { Step(reads: [Read(.search(query: query), patience: patience)]) }

    func absorb(_ outcome: Outcome, at now: Now) -> Step {
        guard case .success(.hits(let hits)) = outcome.result else {
            return .failed(.search(Slug(query: query)), outcome, at: now)
        }
        return .last(.search(query: query, hits: hits))
    }
}
