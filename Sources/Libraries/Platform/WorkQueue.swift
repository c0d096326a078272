import Synchronization

/// Threads that take blocking work from a bounded queue, in order. They are started as needed and end when idle.
package final class WorkQueue: Sendable {
    private let name: String
    private let maxThreads: Int
    private let maxWaiting: Int
    private let state = Mutex<(waiting: [@Sendable () -> Void], threads: Int)>(([], 0))

    package init(name: String, maxThreads: Int, maxWaiting: Int) {
        self.name = name
        self.maxThreads = maxThreads
        self.maxWaiting = maxWaiting
    }

    /// False, with nothing done, if the queue is full.
    package func submit(_ work: @escaping @Sendable () -> Void) -> Bool {
        state.withLock { state in
            guard state.waiting.count < maxWaiting else { return false }
            state.waiting.append(work)
            if state.threads < maxThreads {
                state.threads += 1
                startThread(named: name) { while let work = self.next() { work() } }
            }
            return true
        }
    }

    private func next() -> (@Sendable () -> Void)? {
        state.withLock { state in
            guard state.waiting.isEmpty else { return state.waiting.removeFirst() }
            state.threads -= 1
            return nil
        }
    }
}
