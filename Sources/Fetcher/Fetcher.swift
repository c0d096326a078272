import Driver
import Kafka
import Messages
import Support
import Upstream

/// Turns jobs into snapshots. A job's offset is committed only once the broker has its snapshot.
package struct Fetcher: Machine {
    /// For each jobs topic. Many stories are read ahead of their comments, so that the largest can go first.
    package static let maxActiveJobs = 1024
    /// A partition with this many unfinished records is paused until half are done.
    package static let maxBacklog = 4096

    /// A reading under way. It goes from reading, to published (`reading` is nil), to delivered (it is removed).
    private struct Work {
        var assignment: Assignment
        var reading: (any Reading)?
        let begunAt: Moment
        /// False for a refresh, which answers no job.
        let answersJob: Bool
        var undelivered = 0
        var wasRejected = false
        /// For the cache, once delivered.
        var threadReads: [ThreadRead] = []
        /// Notices that came meanwhile. They may concern items that only this reading has met.
        var missed: [(notice: Notice, issuedAt: Moment)] = []
    }

    /// Items to read again at the next tick.
    private struct Refresh {
        let source: TopicPartition
        var issuedAt: Moment
        var news = Set<ItemID>()
        var doubts = Set<ItemID>()
    }

    private let topics: Topics
    private let patience: Duration
    private var ledger = OffsetLedger()
    private var cache: ThreadCache
    /// By topic, so that one source's backlog never stands before another's job.
    private var waiting: [String: WaitingRoom] = [:]
    private var activeJobs: [String: Int] = [:]
    private var refreshes: [ItemID: Refresh] = [:]
    /// By the number that is both the owner of its reads and the token of its records.
    private var work: [Int: Work] = [:]
    private var workBySubject: [Subject: [Int]] = [:]
    private var deadLetters: [Int: Claim] = [:]
    private var nextOffsets: [TopicPartition: Offset] = [:]
    private var assigned = Set<TopicPartition>()
    private var paused = Set<TopicPartition>()
    private var lastNumber = 0
    private var mayBegin = false
    private var isStopping = false
    private var actions: [Action] = []

    package init(topics: Topics, retryFor: Duration, maxCachedItems: Int) {
        self.topics = topics
        patience = retryFor
        cache = ThreadCache(maxItems: maxCachedItems)
    }

    package var nextWake: Moment { .distantFuture }
    package var isFinished: Bool { isStopping && work.isEmpty && deadLetters.isEmpty }

    package var readsLeft: Int? {
        let byTopic = Dictionary(
            work.values.map { ($0.assignment.source.topic, $0.reading?.readsLeft ?? 0) }, uniquingKeysWith: +)
        return waiting.reduce(byTopic.values.reduce(0, +)) {
            $0 + $1.value.expectedReads(besides: byTopic[$1.key] ?? 0)
        }
    }

    package mutating func handle(_ event: Event, at now: Moment) -> [Action] {
        switch event {
        case .assigned(let partitions): take(partitions)
        case .revoked(let partitions): abandon(Set(partitions))
        case .record(let record): if !isStopping { receive(record) }
        case .caughtUp: break
        case .outcome(let outcome):
            guard let step = work[outcome.owner]?.reading?.absorb(outcome, at: now) else { break }
            if let topic = work[outcome.owner]?.assignment.source.topic { waiting[topic]?.countRead() }
            follow(step, of: outcome.owner)
        case .delivered(let token): settle(token)
        case .rejected(let token):
            reportRejection(of: token)
            settle(token)
        case .tick: if mayBegin, !isStopping { beginWork(at: now) }
        case .stop:
            isStopping = true
            actions += assigned.sorted().map { .setPaused(true, $0) }
        }
        defer { actions = [] }
        return actions
    }

    // MARK: Partitions

    private mutating func take(_ partitions: [TopicPartition]) {
        assigned.formUnion(partitions)
        // A rebalance gives most partitions straight back, so their outlines were kept until now.
        for source in nextOffsets.keys where !assigned.contains(source) {
            cache.keep(only: [], in: source)
            nextOffsets[source] = nil
        }
    }

    /// Whoever gets these partitions does their unfinished jobs again.
    private mutating func abandon(_ partitions: Set<TopicPartition>) {
        let abandoned = work.filter { partitions.contains($0.value.assignment.source) }
        actions.append(.cancelReads(owners: Set(abandoned.keys)))
        // Their notices are committed, so these threads can be made current only by a whole read.
        for (number, unfinished) in abandoned {
            if case .thread(let root) = unfinished.assignment.subject {
                cache.forget(root, in: unfinished.assignment.source)
            }
            remove(number)
        }
        for (root, refresh) in refreshes where partitions.contains(refresh.source) {
            cache.forget(root, in: refresh.source)
            refreshes[root] = nil
        }
        for topic in waiting.keys { waiting[topic]?.removeAll(from: partitions) }
        for source in partitions { ledger.forget(source) }
        assigned.subtract(partitions)
        paused.subtract(partitions)
    }

    // MARK: Jobs

    private mutating func receive(_ record: Received) {
        let source = record.source
        let decoded = Result { () throws(WireError) in try Job(decoding: record.value) }
        if case .failure(let error) = decoded, case .newer = error { return actions.append(.hold(record, error)) }
        // Records in between went to another fetcher, or were lost, and so were the changes that they told of.
        if let expected = nextOffsets[source], record.offset > expected { cache.keep(only: [], in: source) }
        nextOffsets[source] = record.offset + 1
        let claim = ledger.received(record.offset, from: source)
        if ledger.backlog(of: source) >= Self.maxBacklog, paused.insert(source).inserted {
            actions.append(.setPaused(true, source))
        }
        mayBegin = true
        switch decoded {
        case .failure(let error):
            lastNumber += 1
            deadLetters[lastNumber] = claim
            actions.append(
                .setAside(DeadLetter(record, worker: "fetcher", cause: error.description), token: lastNumber))
        case .success(let job):
            if let subject = job.subject {
                return accept(Assignment(subject: subject, source: source, job: job, claims: [claim]))
            }
            if case .notice(let notice) = job.order { heed(notice, issuedAt: job.issuedAt, in: source) }
            // If this fetcher dies, its heir holds no outlines and reads these threads whole.
            finish([claim])
        }
    }

    /// A read that began after a job was issued answers it, so a backlog of hours costs one read of each subject.
    private mutating func accept(_ new: Assignment) {
        let issued = new.job.issuedAt + Outline.clockSkew
        if let number = jobWork(for: new.subject), let active = work[number] {
            if active.reading != nil, active.begunAt >= issued { return work[number]?.assignment.merge(new) ?? () }
        } else if case .thread(let root) = new.subject, let held = cache[root, in: new.source], held.readAt >= issued,
            held.isFollowed == new.following.isFollowed, waiting[new.source.topic]?.holds(new.subject) != true
        {
            return finish(new.claims)
        }
        waiting[new.source.topic, default: WaitingRoom()].add(new)
    }

    private mutating func heed(_ notice: Notice, issuedAt: Moment, in source: TopicPartition) {
        cache.keep(only: Set(notice.roots), in: source)
        for root in notice.roots {
            if !notice.touched.isEmpty || !notice.parents.isEmpty {
                for number in workBySubject[.thread(root)] ?? [] { work[number]?.missed.append((notice, issuedAt)) }
            }
            if let stale = cache[root, in: source]?.outline?.stale(after: notice, issuedAt: issuedAt) {
                plan(
                    news: stale, doubts: cache.dueDoubts(of: root, in: source), of: root, in: source, issuedAt: issuedAt
                )
                continue
            }
            let isCurrent = cache[root, in: source].map { $0.isFollowed && !notice.touched.contains(root) } ?? false
            guard !isCurrent, jobWork(for: .thread(root)) == nil, waiting[source.topic]?.holds(.thread(root)) != true
            else { continue }
            accept(Self.assignment(for: root, in: source, issuedAt: issuedAt))
        }
    }

    private mutating func plan(
        news: [ItemID], doubts: [ItemID] = [], of root: ItemID, in source: TopicPartition, issuedAt: Moment
    ) {
        guard !news.isEmpty || !doubts.isEmpty else { return }
        var refresh = refreshes[root] ?? Refresh(source: source, issuedAt: issuedAt)
        refresh.issuedAt = max(refresh.issuedAt, issuedAt)
        refresh.news.formUnion(news)
        refresh.doubts.formUnion(doubts)
        refreshes[root] = refresh
    }

    private static func assignment(for root: ItemID, in source: TopicPartition, issuedAt: Moment) -> Assignment {
        let job = Job(.thread(root, isFollowed: true, isRequested: false), issuedAt: issuedAt)
        return Assignment(subject: .thread(root), source: source, job: job, claims: [])
    }

    // MARK: Work

    private mutating func beginWork(at now: Moment) {
        mayBegin = false
        for (root, refresh) in refreshes.sorted(by: { $0.key < $1.key }) {
            guard let known = cache[root, in: refresh.source]?.outline else { continue }
            // Doubts often fail again, so they are read apart from the news.
            for (seeds, urgency) in [
                (refresh.news, Crawl.Urgency.news), (refresh.doubts.subtracting(refresh.news), .doubt),
            ]
            where !seeds.isEmpty {
                let crawl = Crawl(root: root, seeds: seeds.sorted(), known: known, urgency: urgency, patience: patience)
                begin(
                    crawl, for: Self.assignment(for: root, in: refresh.source, issuedAt: refresh.issuedAt),
                    answersJob: false, at: now)
            }
        }
        refreshes = [:]
        for topic in waiting.keys.sorted() {
            guard var room = waiting.removeValue(forKey: topic) else { continue }
            let taken = room.take(atMost: Self.maxActiveJobs - activeJobs[topic, default: 0]) {
                jobWork(for: $0) == nil
            }
            waiting[topic] = room
            for assignment in taken { begin(reading(for: assignment.job), for: assignment, answersJob: true, at: now) }
        }
    }

    private func reading(for job: Job) -> any Reading {
        switch job.order {
        case .thread(let root, _, let isRequested):
            Crawl(root: root, urgency: isRequested ? .requested : .root, patience: patience)
        case .comic(let id): ComicReading(id: id, patience: patience)
        case .search(let query): SearchReading(query: query, patience: patience)
        case .feed(let name, let validators, let pictures):
            FeedReading(name: name, validators: validators, heldPictures: pictures, patience: patience)
        case .notice: preconditionFailure("A notice has no subject, so it is never an assignment")
        }
    }

    private mutating func begin(_ reading: any Reading, for assignment: Assignment, answersJob: Bool, at now: Moment) {
        var reading = reading
        let step = reading.begin()
        lastNumber += 1
        work[lastNumber] = Work(assignment: assignment, reading: reading, begunAt: now, answersJob: answersJob)
        workBySubject[assignment.subject, default: []].append(lastNumber)
        if answersJob { activeJobs[assignment.source.topic, default: 0] += 1 }
        follow(step, of: lastNumber)
    }

    private mutating func follow(_ step: Step, of number: Int) {
        for var read in step.reads {
            read.owner = number
            actions.append(.read(read))
        }
        if let warning = step.warning { actions.append(.log(.warning, warning)) }
        for finding in step.findings { publish(finding, of: number) }
        if step.isLast { work[number]?.reading = nil }
    }

    private mutating func publish(_ finding: Snapshot.Content, of number: Int) {
        guard let assignment = work[number]?.assignment, let begunAt = work[number]?.begunAt else { return }
        var finding = finding
        if case .thread(var read) = finding {
            read.following = assignment.following
            work[number]?.threadReads.append(read)
            finding = .thread(read)
        }
        work[number]?.undelivered += 1
        let snapshot = Snapshot(finding, asOf: max(begunAt, assignment.job.issuedAt))
        actions.append(.publish(topics.record(snapshot), token: number))
    }

    private mutating func reportRejection(of number: Int) {
        guard let subject = work[number]?.assignment.subject, work[number]?.wasRejected == false else { return }
        work[number]?.wasRejected = true
        let reason =
            "it is too large for \(topics[.snapshots]); raise its max.message.bytes, or use Kafka in place of the embedded broker"
        publish(.failure(subject, reason: reason, notBefore: nil), of: number)
    }

    private mutating func settle(_ number: Int) {
        if let claim = deadLetters.removeValue(forKey: number) { return finish([claim]) }
        work[number]?.undelivered -= 1
        guard work[number]?.undelivered == 0, work[number]?.reading == nil, let done = remove(number) else { return }
        finish(done.assignment.claims)
        guard case .thread(let root) = done.assignment.subject else { return }
        let source = done.assignment.source
        let before = done.missed.isEmpty ? nil : cache[root, in: source]?.outline
        cache.adopt(done.threadReads, in: source, begunAt: done.begunAt)
        for (notice, issuedAt) in done.missed {
            let stale = cache[root, in: source]?.outline?.stale(after: notice, issuedAt: issuedAt) ?? []
            plan(news: stale.filter { before?.holds($0) != true }, of: root, in: source, issuedAt: issuedAt)
        }
    }

    @discardableResult private mutating func remove(_ number: Int) -> Work? {
        guard let done = work.removeValue(forKey: number) else { return nil }
        let others = workBySubject[done.assignment.subject]?.filter { $0 != number } ?? []
        workBySubject[done.assignment.subject] = others.isEmpty ? nil : others
        if done.answersJob { activeJobs[done.assignment.source.topic]? -= 1 }
        mayBegin = true
        return done
    }

    private func jobWork(for subject: Subject) -> Int? {
        workBySubject[subject]?.first { work[$0]?.answersJob == true }
    }

    private mutating func finish(_ claims: [Claim]) {
        for claim in claims {
            guard let next = ledger.finished(claim) else { continue }
            actions.append(.commit(claim.source, next: next))
            if !isStopping, ledger.backlog(of: claim.source) <= Self.maxBacklog / 2, paused.remove(claim.source) != nil
            {
                actions.append(.setPaused(false, claim.source))
            }
        }
    }
}
