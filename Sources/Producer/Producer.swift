import Driver
import Kafka
import Messages
import Support
import Upstream

/// Decides what is read, and when. It keeps nothing of its own: it reads `control` back, and sweeps all that it follows.
package struct Producer: Machine {
    /// How long a notice waits for the rest of its poll, so that one poll usually makes one notice.
    static let noticeDelay = Duration.milliseconds(300)
    /// How long a last read may take before it is issued again.
    static let lastReadTimeout = Duration.minutes(5)
    /// How long `produce --once` waits to learn the threads of its searches.
    static let searchTimeout = Duration.seconds(15)

    private let settings: ProducerSettings
    private var dispatch: Dispatch
    private var board: SourceBoard
    private var watch: ChangeWatch
    private var sweep: SweepSchedule
    private var comics: ComicDesk
    private var polls: PollDesk
    private var requests = RequestDesk()
    /// The last good copy of each list.
    private var lists: [Slug: [ItemID]] = [:]
    private var storedStatuses: [SourceStatus] = []
    private var mark: Mark?
    private var storedAsFollowed: [ItemID] = []
    private var lastReads: [ItemID: Moment] = [:]

    /// Partitions whose end has not been seen yet.
    private var unread: Set<TopicPartition>
    private var controlPosition: Offset = 0
    /// Nil until `control` has been read back. Until then, outcomes wait in `early`.
    private var startedAt: Moment?
    private var early: [Outcome] = []
    private var requestsToCommit: [TopicPartition: Offset] = [:]
    private var areRequestsPaused = false
    private var needsReview = false
    private var hasWantedThreads = false
    private var noticeDue = Moment.distantFuture
    private var statusDue = Moment.distantFuture
    private var hasIssuedAll = false
    private var isStopping = false

    package init(topics: Topics, settings: ProducerSettings) {
        self.settings = settings
        dispatch = Dispatch(topics: topics)
        board = SourceBoard(settings: settings)
        watch = ChangeWatch(pollInterval: settings.pollInterval)
        sweep = SweepSchedule(interval: settings.sweepInterval)
        comics = ComicDesk(selection: settings.comics, firstWait: settings.retryFor + settings.comicInterval * 2)
        polls = PollDesk(settings: settings)
        unread = Set(topics.all(.requests) + [TopicPartition(topics[.control], 0)])
    }

    package var readsLeft: Int? { nil }
    package var isFinished: Bool {
        (isStopping || (hasIssuedAll && settings.mode == .onceAlone)) && dispatch.undelivered == 0
    }

    package var nextWake: Moment {
        guard !isStopping else { return .distantFuture }
        guard startedAt != nil else { return board.nextDue }
        let next = min(board.nextDue, polls.nextDue, requests.nextDue, noticeDue, statusDue)
        return settings.isSinglePass ? next : min(next, sweep.nextDue)
    }

    package mutating func handle(_ event: Event, at now: Moment) -> [Action] {
        switch event {
        case .assigned, .revoked: break
        case .record(let record) where record.source.topic == dispatch.topics[.requests]: requests.receive(record)
        case .record(let record): readControl(record, at: now)
        case .caughtUp(let source): unread.remove(source)
        case .outcome(let outcome):
            if startedAt == nil { early.append(outcome) } else if !isStopping { absorb(outcome, at: now) }
        case .delivered, .rejected:
            dispatch.confirmed()
            if case .rejected = event { dispatch.add(.log(.error, "The broker refused a record as too large.")) }
        case .tick: if !isStopping { advance(to: now) }
        case .stop: isStopping = true
        }
        // A request is finished once the broker has its job and the new set of requests.
        if dispatch.undelivered == 0, !needsReview {
            for (source, next) in requestsToCommit.sorted(by: <) { dispatch.add(.commit(source, next: next)) }
            requestsToCommit = [:]
        }
        return dispatch.takeActions()
    }

    // MARK: What the other workers say

    private mutating func readControl(_ record: Received, at now: Moment) {
        guard record.source.partition == 0 else { return }
        guard record.offset >= controlPosition else {
            return dispatch.add(.fail(Failure(.passing, cause: "The broker has lost its records.", remedy: "")))
        }
        let control: Control
        do { control = try Control(decoding: record.value) } catch {
            // The materializer sets junk aside.
            guard case .junk = error else { return dispatch.add(.hold(record, error)) }
            controlPosition = record.offset + 1
            return
        }
        controlPosition = record.offset + 1
        requestsToCommit[record.source] = controlPosition
        let isLatest = dispatch.notice(control)
        switch control.fact {
        case .listing(let name, let stories): if isLatest { lists[name] = stories }
        case .requested(let expiries): requests.restore(expiries, at: now)
        case .sources(let statuses):
            if isLatest { storedStatuses = statuses }
            return board.restore(storedStatuses)
        case .mark(let new): adopt(new, at: now)
        case .alarm: if startedAt != nil { issueEverythingAgain() }
        case .followedThreads(let roots): storedAsFollowed = roots
        case .heldComics(let ids): comics.held = Set(ids)
        case .receipt(let subject, let receipt):
            polls.receive(receipt, for: subject, asOf: control.stamp)
            statusDue = min(statusDue, now + Self.noticeDelay)
        }
        needsReview = true
    }

    private mutating func adopt(_ new: Mark, at now: Moment) {
        defer { mark = new }
        guard startedAt != nil, new != mark else { return }
        if let objection = new.objection(to: dispatch.topics, isDemo: settings.isDemo) {
            return dispatch.add(.fail(objection))
        }
        // The materializer has just put back what it had stored, which may be older than what was there.
        for name in settings.lists { if let stories = lists[name] { dispatch.state(.listing(name, stories), at: now) } }
        if !requests.expiries.isEmpty { dispatch.state(.requested(requests.expiries), at: now) }
        if mark != nil { issueEverythingAgain() }
    }

    private mutating func issueEverythingAgain() {
        watch.hasGap = true
        lastReads = [:]
        comics.forgetAsking()
        polls.forgetAsking()
    }

    // MARK: What upstream says

    private mutating func absorb(_ outcome: Outcome, at now: Moment) {
        var failure: ReadFailure?
        switch (outcome.resource, outcome.result) {
        case (.item(let id), let result):
            if case .success(.item(let item)) = result {
                watch.lookedUp(id, found: item)
            } else {
                watch.lookedUp(id, found: nil)
            }
            if watch.hasNews { noticeDue = min(noticeDue, now + Self.noticeDelay) }
            return
        case (.list(let name), .success(.ids(let ids))):
            failure = adopt(list: name, Array(ids.withoutRepeats().prefix(settings.top)), at: now)
        case (.updates, .success(.ids(let ids))): lookUp(watch.read(updates: ids, at: now))
        case (.newestItem, .success(.ids(let ids))): for id in ids { lookUp(watch.read(newest: id)) }
        case (_, .success(.comic(let comic))): comics.latest = comic.id
        case (let resource, .failure(let error)):
            if resource == .newestItem { watch.failedToReadNewest() }
            failure = error
        case (_, .success): break
        }
        guard let (name, hasTurned) = board.settle(outcome.resource, failure: failure, at: now) else { return }
        let problem = failure.map { "\(name) could not be read: \($0.reason)." }
        if hasTurned { dispatch.add(.log(problem == nil ? .info : .warning, problem ?? "\(name) answers again.")) }
        if !hasIssuedAll { dispatch.add(.count(problem.map { .failed($0) } ?? .whole, for: "source")) }
        if failure == nil, outcome.resource.source == .hackerNews, !settings.isSinglePass {
            noticeDue = min(noticeDue, now + Self.noticeDelay)
        }
        statusDue = min(statusDue, now + Self.noticeDelay)
        needsReview = true
    }

    private mutating func adopt(list name: Slug, _ stories: [ItemID], at now: Moment) -> ReadFailure? {
        guard !stories.isEmpty || lists[name, default: []].isEmpty else {
            return ReadFailure(.absent, "the list is empty")
        }
        if lists.updateValue(stories, forKey: name) != stories { dispatch.state(.listing(name, stories), at: now) }
        return nil
    }

    private mutating func lookUp(_ ids: [ItemID]) {
        for id in ids {
            dispatch.add(.read(Read(.item(id), priority: 1, patience: min(settings.retryFor, .milliseconds(150)))))
        }
    }

    // MARK: Scheduling

    private mutating func advance(to now: Moment) {
        let followsAnything = !settings.lists.isEmpty || !settings.stories.isEmpty || hasWantedThreads
        if followsAnything, !settings.isSinglePass, !board.has(.updates) {
            board.add(.updates, named: "hn/updates", every: settings.pollInterval)
            board.add(.newestItem, named: "hn/maxitem", every: settings.pollInterval)
            board.restore(storedStatuses)
        }
        for read in board.takeDue(at: now, retryFor: settings.retryFor) {
            dispatch.add(.read(read))
            if read.resource == .newestItem, !board.isFailing(.newestItem) { lookUp(watch.beginPoll()) }
        }
        guard startedAt != nil || start(at: now) else { return }

        serveRequests(at: now)
        for order in polls.takeDue(at: now) { dispatch.issue(order, at: now) }
        if needsReview || watch.hasGap { review(at: now) }
        if !settings.isSinglePass { issueThreads(sweep.takeDue(at: now), at: now) }
        let isPollOver = !watch.isLookingUp && !board.isInFlight(.updates) && !board.isInFlight(.newestItem)
        if noticeDue <= now || (noticeDue != .distantFuture && isPollOver) { sendNotices(at: now) }
        let isIssued = !hasIssuedAll && isFirstPassIssued(at: now)
        if statusDue <= now || isIssued {
            statusDue = .distantFuture
            dispatch.state(.sources(board.statuses + polls.statuses), at: now)
        }
        if isIssued {
            hasIssuedAll = true
            dispatch.add(.allIssued)
        }
    }

    private mutating func start(at now: Moment) -> Bool {
        guard !unread.contains(TopicPartition(dispatch.topics[.control], 0)), mark != nil || !settings.awaitsMark
        else { return false }
        if let objection = mark?.objection(to: dispatch.topics, isDemo: settings.isDemo) {
            dispatch.add(.fail(objection))
            return false
        }
        (startedAt, needsReview) = (now, true)
        for outcome in early { absorb(outcome, at: now) }
        early = []
        return true
    }

    private mutating func serveRequests(at now: Moment) {
        var hasChanged = needsReview && requests.expire(at: now)
        while let (record, decision) = requests.takeNext(at: now) {
            requestsToCommit[record.source] = record.offset + 1
            switch decision {
            case .refused(let cause): dispatch.setAside(record, because: cause)
            case .granted: hasChanged = true
            }
        }
        if hasChanged {
            dispatch.state(.requested(requests.expiries), at: now)
            needsReview = true
        }
        guard areRequestsPaused ? requests.isIdle : requests.isFull else { return }
        areRequestsPaused.toggle()
        for source in dispatch.topics.all(.requests) { dispatch.add(.setPaused(areRequestsPaused, source)) }
    }

    /// Compares what should be followed and held with what is, and issues the difference.
    private mutating func review(at now: Moment) {
        needsReview = false
        for id in comics.takeDue(requested: requests.comics, at: now) { dispatch.issue(.comic(id), at: now) }
        let wanted = (ownThreads + requests.threads).withoutRepeats()
        if !wanted.isEmpty { hasWantedThreads = true }
        // A comment posted between a crawl and the first `maxitem` would be told of by neither.
        guard settings.isSinglePass || wanted.isEmpty || board.hasSettled(.newestItem) else { return }

        // Until every list is known, a thread's absence from them means nothing. One that has never answered has none.
        let knowsEveryList = settings.lists.allSatisfy {
            usable(list: $0) != nil || (!settings.isSinglePass && board.hasSettled(.list($0)))
        }
        var left = knowsEveryList ? sweep.keep(only: Set(wanted)) : []
        if watch.hasGap { _ = sweep.keep(only: []) }
        (watch.hasGap, sweep.newest) = (false, watch.newest)
        issueThreads(sweep.join(wanted, at: now), at: now)

        guard knowsEveryList else { return }
        lastReads = lastReads.filter {
            !sweep.follows($0.key) && (settings.isSinglePass || now - $0.value < Self.lastReadTimeout)
        }
        left += storedAsFollowed.filter { !sweep.follows($0) }
        for root in left where lastReads[root] == nil {
            lastReads[root] = now
            dispatch.issue(.thread(root, isFollowed: false, isRequested: false), at: now)
        }
    }

    /// The threads that the user chose, as opposed to those that other services asked for.
    private var ownThreads: [ItemID] {
        settings.stories + settings.lists.flatMap { usable(list: $0) ?? [] } + polls.threads
    }

    /// A list that fails keeps its last good copy. A single pass does not crawl a copy that it could not confirm.
    private func usable(list name: Slug) -> [ItemID]? {
        guard board.hasSettled(.list(name)), !(settings.isSinglePass && board.isFailing(.list(name))) else {
            return nil
        }
        return lists[name].map { Array($0.prefix(settings.top)) }
    }

    private mutating func issueThreads(_ roots: [ItemID], at now: Moment) {
        let own = roots.isEmpty || requests.expiries.isEmpty ? nil : Set(ownThreads)
        for root in roots {
            dispatch.issue(.thread(root, isFollowed: true, isRequested: own?.contains(root) == false), at: now)
        }
    }

    private mutating func sendNotices(at now: Moment) {
        noticeDue = .distantFuture
        var notice = watch.takeNotice()
        let roots = Dictionary(grouping: sweep.roots) {
            dispatch.topics.partition(for: .thread($0), in: .hackerNewsJobs)
        }
        for partition in 0..<dispatch.topics.partitions(of: .hackerNewsJobs) {
            notice.roots = roots[partition] ?? []
            dispatch.issue(.notice(notice.roots.isEmpty ? Notice() : notice), partition: partition, at: now)
        }
    }

    private mutating func isFirstPassIssued(at now: Moment) -> Bool {
        guard board.isSettled, requests.isIdle, unread.allSatisfy({ $0.topic != dispatch.topics[.requests] }),
            let startedAt
        else { return false }
        guard settings.mode == .onceAlone else { return polls.isAnswered }
        guard polls.awaitsSearch else { return true }
        guard now - startedAt >= Self.searchTimeout else { return false }
        dispatch.add(
            .log(.warning, "No fetcher has answered the searches yet. The next pass will follow their threads."))
        return true
    }
}
