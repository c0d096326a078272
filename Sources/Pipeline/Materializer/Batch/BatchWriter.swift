import Basics
import DocumentFormat
import Messages
import ThreadmillDocuments

/// Folds one batch into the store, within one transaction, and notes what follows from it.
struct BatchWriter {
    /// What has to be looked at again because of the batch.
    struct StaleSummaries: OptionSet {
        let rawValue: Int

        static let lists = StaleSummaries(rawValue: 1 << 0)
        static let comics = StaleSummaries(rawValue: 1 << 1)
        static let following = StaleSummaries(rawValue: 1 << 2)
    }

    /// How a thread stands that must be read again.
    struct RereadNeed {
        var followsWholeRead = false
        var hasSuspects = false
        var hasFailed = false
    }

    let store: Store
    let reviser: DocumentReviser
    let isDemo: Bool
    let now: WallTime
    /// By the ``RetentionClock``.
    let retentionTime: WallTime
    var staleSummaries: StaleSummaries = []
    var pollStates: [Control] = []
    /// For each thread that was read: nil if it is not in doubt.
    var rereadState: [(root: ItemID, need: RereadNeed?)] = []
    /// Of the items that were read.
    var latestStamp = Stamp.distantPast
    /// To be told once the batch has been delivered.
    var reports: [Report] = []

    mutating func apply(_ control: Control) throws {
        switch control.fact {
        case .listing: staleSummaries.insert(.lists)
        case .requested: break
        case .sources, .pairingToken, .alarm, .followedThreads, .heldComics, .pollState, .rereads: return
        }
        if try store.control(like: control.fact).map({ $0.stamp < control.stamp }) ?? true { try store.save(control) }
    }

    mutating func apply(_ snapshots: [Snapshot]) throws {
        var reads: [ItemID: [(read: ThreadRead, asOf: Stamp)]] = [:]
        for snapshot in snapshots {
            switch snapshot.content {
            case .thread(let read): reads[read.root, default: []].append((read, snapshot.asOf))
            case .comic(let comic, let picture):
                try apply(comic, picture: picture)
                complete(snapshot.subject, asOf: snapshot.asOf, .whole)
            case .feedPicture(let feed, let name, let picture):
                let path = PicturePath.feed(feed.description, picture: name, format: picture.format)
                try store.save(picture, at: path, owner: snapshot.subject, name: name)
            default: try applyPoll(snapshot)
            }
        }
        // However many snapshots a thread has in the batch, it is rendered once.
        for (root, reads) in reads.sorted(by: { $0.key < $1.key }) { try apply(reads, to: root) }
    }

    /// Says that a job has been answered, and logs what went wrong if that is news.
    mutating func complete(_ subject: Subject, asOf: Stamp, _ verdict: ProgressUpdate.Verdict?, isNews: Bool = true) {
        reports.append(.progress(.completed(.job(subject), asOf: asOf, verdict)))
        switch verdict {
        case .partial(let problem), .failed(let problem):
            if isNews { reports.append(.log(LogEntry(.warning, problem, subject.logFields))) }
        case .whole, nil: break
        }
    }

    private mutating func apply(_ raw: RawComic, picture: Picture?) throws {
        var image = try store.comic(raw.id.rawValue)?.image
        if let picture, let url = raw.imageURL {
            let path = PicturePath.comic(raw.id.rawValue, url: url, format: picture.format)
            if let old = image, old != path { try store.removePicture(at: old) }
            if try store.picture(at: path) != picture.bytes {
                try store.save(picture, at: path, owner: .comic(raw.id), name: Digest(of: url))
            }
            image = path
        }
        let comic = Comic(raw, image: image, isDemo: isDemo)
        try store.save(raw, as: comic)
        try reviser.revise(.comic(comic.id), as: RenderedDocument(comic), at: now)
        staleSummaries.insert(.comics)
    }
}

extension Subject {
    fileprivate var logFields: [String: Int] {
        switch self {
        case .thread(let root): ["thread_id": root.rawValue]
        case .comic(let id): ["comic_id": id.rawValue]
        case .polled: [:]
        }
    }
}
