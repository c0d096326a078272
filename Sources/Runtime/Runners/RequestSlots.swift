import Platform
import Synchronization

/// The process's limit on requests in flight, which its producer and its fetcher share.
package final class RequestSlots: Sendable {
    private struct State {
        var free: Int
        /// Whoever found no slot. The next free one is theirs, so a busy fetcher cannot starve the polls.
        var waiter: Wakeup?
    }

    package let count: Int
    private let state: Mutex<State>

    package init(count: Int) {
        self.count = count
        state = Mutex(State(free: count))
    }

    /// Takes a slot. If there is none, the wakeup is signalled when it is worth asking again.
    /// - Parameters:
    ///   - wakeup: Stands for the caller.
    ///   - held: How many slots the caller has. One with none cannot count on a reply of its own to wake it.
    func take(for wakeup: Wakeup, holding held: Int) -> Bool {
        state.withLock { state in
            let isNext = state.waiter === wakeup
            guard state.free > (state.waiter == nil || isNext ? 0 : 1) else {
                if held == 0, state.waiter == nil { state.waiter = wakeup }
                return false
            }
            if isNext { state.waiter = nil }
            state.free -= 1
            return true
        }
    }

    func giveBack(_ count: Int) {
        state.withLock { state in
            state.free += count
            state.waiter?.signal()
        }
    }

    /// For a caller that no longer needs the slot it waited for.
    func withdraw(_ wakeup: Wakeup) {
        state.withLock { if $0.waiter === wakeup { $0.waiter = nil } }
    }
}
