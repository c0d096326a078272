import Driver
import Kafka
import Messages
import Support
import Upstream

/// Decides what is read, and when. It keeps nothing of its own: it reads `control` back, and sweeps all that it follows.
package struct Producer: Machine {
    package static let role = WorkerHealth.Role.producer
    /// How long `produce --once` waits to learn the threads of its searches.
    static let searchTimeout = Duration.seconds(15)
    /// How long a change in a source's status waits for the rest of its poll.
    static let statusDelay = Duration.milliseconds(300)

    /// Any phase can go to `draining`, and any but that to `standingBy`.
    private enum Phase {
        /// It polls already, and keeps the replies until it has read `control`. Goes to `listening` or `firstPass`.
        case replayingControl(buffered: [Outcome])
        /// It waits to hear whether another producer is at work. Goes to `firstPass`.
        case listening(until: Instant, buffered: [Outcome])
        /// Another producer is at work. If that falls silent, this one starts over.
        case standingBy(until: Instant)
        /// Goes to `following`.
        case firstPass(since: Instant)
        case following
        case draining
    }

    private let settings: ProducerSettings
    private var phase = Phase.replayingControl(buffered: [])
    private var dispatch: Dispatch
    private var control: ControlLog
    private var lease: LeaseKeeper
    private var board: SourceBoard
    private var lists: StoryLists
    private var threads: ThreadScheduler
    private var comics: ComicDesk
    private var polls: PollDesk
    private var requests: RequestDesk
    /// Something has happened that may change what is to be followed.
    private var needsReview = true
    private var statusDue = Instant.distantFuture
    private var refusals = RecentCount()

    package init(topics: Topics, settings: ProducerSettings) {
        self.settings = settings
        dispatch = Dispatch(topics: topics)
        control = ControlLog(topics: topics)
        lease = LeaseKeeper(settings: settings.digest)
        board = SourceBoard(settings: settings)
        lists = StoryLists(names: settings.lists, maxStories: settings.top)
        threads = ThreadScheduler(settings: settings)
        comics = ComicDesk(selection: settings.comics, firstWait: settings.retryFor + settings.comicInterval * 2)
        polls = PollDesk(settings: settings)
        requests = RequestDesk(partitions: topics.all(.requests))
    }

    package var clock: StampClock { dispatch.clock }
    package var readsLeft: Int? { nil }

    package var isFinished: Bool {
        switch phase {
        case .draining: dispatch.undelivered == 0
        case .following: settings.mode == .singlePass && settings.company == .alone && dispatch.undelivered == 0
        case .replayingControl, .listening, .standingBy, .firstPass: false
        }
    }

    package var nextWake: Instant {
        switch phase {
        case .replayingControl: board.nextDue
        case .listening(let until, _), .standingBy(let until): until
        case .firstPass, .following: min(board.nextDue, polls.nextDue, requests.nextDue, threads.nextDue, statusDue)
        case .draining: .distantFuture
        }
    }

    package func describe(_ health: inout WorkerHealth, at now: Instant) {
        health.lastNotice = threads.lastNotice
        switch phase {
        case .replayingControl, .listening: health.isStarting = true
        case .standingBy:
            health.problems.append(
                Problem(.stalled, "A second producer stands by while another is at work. Run only one."))
        case .firstPass, .following, .draining: health.problems += board.problems(at: now)
        }
        if let count = refusals.recent(at: now) {
            let records = count.counting("record")
            health.problems.append(
                Problem(.degraded, "The broker has refused \(records) of the producer as too large."))
        }
    }

    package mutating func handle(_ event: Event, at now: Now) -> [Action] {
        dispatch.now = now
        switch event {
        case .assigned, .revoked: break
        case .record(let record) where record.source.topic == dispatch.topics[.requests]: requests.receive(record)
        case .record(let record):
            guard let decoded = control.decode(record, &dispatch) else { break }
            requests.finished(record)
            apply(decoded)
        case .caughtUp(control.partition): control.isCaughtUp = true
        case .caughtUp(let partition): requests.caughtUp(partition)
        case .outcome(let outcome): receive(outcome)
        case .delivered: dispatch.acknowledged()
        case .rejected:
            dispatch.acknowledged()
            refusals.add(at: now.instant)
        case .tick: advance()
        case .stop: stop()
        }
        // A request is finished once the broker has its job and the new set of requests.
        if dispatch.undelivered == 0, !needsReview { requests.commit(&dispatch) }
        return dispatch.takeActions()
    }

    // MARK: The life cycle

    private var isAtWork: Bool {
        switch phase {
        case .firstPass, .following: true
        case .replayingControl, .listening, .standingBy, .draining: false
        }
    }

    private mutating func advance() {
        let now = dispatch.now.instant
        switch phase {
        case .replayingControl(let buffered):
            poll()
            guard control.isCaughtUp, control.mark != nil || settings.company == .alone else { return }
            if settings.mode == .continuous, lease.mayHaveRival(at: dispatch.now.wall) {
                phase = .listening(until: now + LeaseKeeper.listeningTime, buffered: buffered)
            } else {
                start(absorbing: buffered)
            }
        case .listening(let until, let buffered): if now >= until { start(absorbing: buffered) }
        case .standingBy(let until):
            guard now >= until else { return }
            dispatch.add(.fail(Failure(.passing, cause: "The other producer has stopped.", remedy: "Taking over.")))
        case .firstPass, .following, .draining: break
        }
        guard isAtWork else { return }

        poll()
        if requests.serve(mayHaveExpired: needsReview, &dispatch) { needsReview = true }
        for order in polls.takeDue(at: now, after: dispatch.clock.latestSeen) { dispatch.issue(order) }
        if needsReview || threads.needsReview { review() }
        threads.advance(isPolling: board.isInFlight(.updates) || board.isInFlight(.newestItem), &dispatch)
        if case .firstPass(let since) = phase, isFirstPassIssued(since: since) { endFirstPass() }
        if statusDue <= now { stateSources() }
    }

    private mutating func start(absorbing buffered: [Outcome]) {
        if let objection = control.mark?.objection(to: dispatch.topics, isDemo: settings.isDemo) {
            return dispatch.add(.fail(objection))
        }
        // The clock may have been set back since, so the last producer's unseen stamps are allowed for.
        if lease.wasAbandoned { dispatch.observe(dispatch.clock.latestSeen + LeaseKeeper.listeningTime) }
        phase = .firstPass(since: dispatch.now.instant)
        if settings.mode == .continuous {
            lease.acquire(since: dispatch.nextStamp(), at: dispatch.now.wall)
            statusDue = dispatch.now.instant
        }
        for outcome in buffered { absorb(outcome) }
    }

    private mutating func isFirstPassIssued(since: Instant) -> Bool {
        guard board.isSettled, requests.isCaughtUp else { return false }
        guard settings.mode == .singlePass, settings.company == .alone else { return polls.isAnswered }
        guard polls.awaitsSearch else { return true }
        guard dispatch.now.instant - since >= Self.searchTimeout else { return false }
        dispatch.log(.warning, "No fetcher has answered the searches yet. The next pass will follow their threads.")
        return true
    }

    private mutating func endFirstPass() {
        phase = .following
        stateSources()
        dispatch.add(.progress(.allIssued))
        guard settings.mode == .continuous else { return }
        let (jobs, followed) = (dispatch.jobsIssued, threads.followedCount)
        dispatch.log(
            .info, "Caught up: issued \(jobs.counting("job")), and following \(followed.counting("thread")).",
            ["jobs": jobs, "threads": followed])
    }

    private mutating func stop() {
        if isAtWork, settings.mode == .continuous {
            lease.release()
            stateSources()
        }
        phase = .draining
    }

    /// A single pass beside a producer that runs on must not speak for it.
    private var isGuest: Bool { settings.mode == .singlePass && lease.mayHaveRival(at: dispatch.now.wall) }

    private mutating func stateSources() {
        statusDue = settings.mode == .continuous ? dispatch.now.instant + LeaseKeeper.renewalInterval : .distantFuture
        guard !isGuest else { return }
        dispatch.state(.sources(board.statuses + polls.statuses, lease: lease.renewed(at: dispatch.now.wall)))
    }

    // MARK: What the other workers say

    private mutating func apply(_ record: Control) {
        let now = dispatch.now
        dispatch.observe(record.stamp)
        switch record.fact {
        case .listing(let name, let stories): lists.restore(name, stories, stamp: record.stamp)
        case .requested(let expiries): requests.restore(expiries, at: now.wall)
        case .sources(let statuses, let holder):
            board.restore(statuses)
            if let holder { observe(holder) }
            return
        case .mark(let mark): adopt(mark)
        case .alarm: if isAtWork { reissueEverything() }
        case .followedThreads(let roots): threads.storedAsFollowed = roots
        case .heldComics(let ids): comics.held = Set(ids)
        case .receipt(let subject, let receipt):
            polls.receive(receipt, for: subject, asOf: record.stamp, at: now)
            if isAtWork { statusDue = min(statusDue, now.instant + Self.statusDelay) }
        // Those from before it began are dropped. The materializer asks again for what does not come.
        case .rereads(let wanted): if isAtWork { threads.want(rereads: wanted) }
        }
        needsReview = true
    }

    private mutating func observe(_ holder: Lease) {
        let isOutranked = lease.observe(holder)
        guard control.isCaughtUp, settings.mode == .continuous else { return }
        switch phase {
        case .draining: break
        case .standingBy where holder.isReleased: phase = .standingBy(until: dispatch.now.instant)
        default: if isOutranked { phase = .standingBy(until: dispatch.now.instant + Heartbeat.timeout) }
        }
    }

    private mutating func adopt(_ mark: Mark) {
        let previous = control.mark
        control.mark = mark
        guard isAtWork, mark.id != previous?.id else { return }
        if let objection = mark.objection(to: dispatch.topics, isDemo: settings.isDemo) {
            return dispatch.add(.fail(objection))
        }
        // The materializer has just put back what it had stored, which may be older than what was there.
        lists.restate(&dispatch)
        requests.restate(&dispatch)
        if previous != nil { reissueEverything() }
    }

    private mutating func reissueEverything() {
        threads.reissueEverything()
        comics.forgetAsking()
        polls.forgetAsking()
        // What was lost may have been a list or a request as well.
        lists.restate(&dispatch)
        requests.restate(&dispatch)
    }

    // MARK: What upstream says

    private mutating func poll() {
        if settings.mode == .continuous, !settings.lists.isEmpty || !settings.stories.isEmpty || hasOtherThreads {
            board.watchForChanges(every: settings.pollInterval)
        }
        for read in board.takeDue(at: dispatch.now.instant, retryFor: settings.retryFor) {
            dispatch.add(.read(read))
            if read.resource == .newestItem, !board.isFailing(.newestItem) { threads.beginPoll(&dispatch) }
        }
    }

    private var hasOtherThreads: Bool { polls.hasThreads || !requests.expiries.isEmpty }

    private mutating func receive(_ outcome: Outcome) {
        switch phase {
        case .replayingControl(let buffered): phase = .replayingControl(buffered: buffered + [outcome])
        case .listening(let until, let buffered): phase = .listening(until: until, buffered: buffered + [outcome])
        case .firstPass, .following: absorb(outcome)
        case .standingBy, .draining: break
        }
    }

    private mutating func absorb(_ outcome: Outcome) {
        var failure: ReadFailure?
        switch (outcome.resource, outcome.result) {
        case (.list(let name), .success(.ids(let ids))): failure = lists.adopt(name, ids, &dispatch)
        case (_, .success(.comic(let comic))): comics.latest = comic.id
        case (_, .failure(let error)): failure = error
        case (_, .success): break
        }
        if outcome.resource.source == .hackerNews { threads.absorb(outcome, &dispatch) }
        guard let (name, hasTurned) = board.settle(outcome.resource, failure: failure, at: dispatch.now) else { return }
        let problem = failure.map { "\(name) could not be read: \($0.reason)." }
        if hasTurned { dispatch.log(problem == nil ? .info : .warning, problem ?? "\(name) answers again.") }
        if case .firstPass = phase { dispatch.add(.progress(.polled(problem.map { .failed($0) } ?? .whole))) }
        statusDue = min(statusDue, dispatch.now.instant + Self.statusDelay)
        needsReview = true
    }

    // MARK: What is to be followed

    /// Issues what should be held or followed and is not.
    private mutating func review() {
        for id in comics.takeDue(requested: requests.comics, at: dispatch.now.instant) { dispatch.issue(.comic(id)) }
        let own = settings.stories + settings.lists.flatMap { usable(list: $0) ?? [] } + polls.threads
        let isContinuous = settings.mode == .continuous
        // A comment posted between a crawl and the first `maxitem` would be told of by neither.
        guard !isContinuous || (own.isEmpty && requests.threads.isEmpty) || board.hasSettled(.newestItem) else {
            return
        }
        // A list that has never answered has no stories, and must not keep those of the others followed for good.
        let knowsEveryList = settings.lists.allSatisfy {
            usable(list: $0) != nil || (isContinuous && board.hasSettled(.list($0)))
        }
        let isComplete = knowsEveryList && !isGuest
        threads.review(ThreadScheduler.Wanted(own: own, requested: requests.threads, isComplete: isComplete), &dispatch)
        needsReview = false
    }

    /// A list that fails keeps its last good copy. A single pass does not crawl a copy that it could not confirm.
    private func usable(list name: Slug) -> [ItemID]? {
        let isUnconfirmed = settings.mode == .singlePass && board.isFailing(.list(name))
        return board.hasSettled(.list(name)) && !isUnconfirmed ? lists[name] : nil
    }
}
