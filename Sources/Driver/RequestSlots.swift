import Support
import Synchronization

/// The process's limit on requests in flight, which its producer and its fetcher share.
package final class RequestSlots: Sendable {
    private struct State {
        var free: Int
        /// Whoever found no slot. The next free one is theirs, so a busy fetcher cannot starve the polls.
        var waiter: Doorbell?
    }

    package let count: Int
    private let state: Mutex<State>

    package init(count: Int) {
        self.count = count
        state = Mutex(State(free: count))
    }

    /// Takes a slot. If there is none, the doorbell rings when it is worth asking again.
    /// - Parameters:
    ///   - doorbell: Stands for the caller.
    ///   - held: How many slots the caller has. One with none cannot count on a reply of its own to wake it.
    func take(for doorbell: Doorbell, holding held: Int) -> Bool {
        state.withLock { state in
            let isNext = state.waiter === doorbell
            guard state.free > (state.waiter == nil || isNext ? 0 : 1) else {
                if held == 0, state.waiter == nil { state.waiter = doorbell }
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
            state.waiter?.ring()
        }
    }

    /// For a caller that no longer needs the slot it waited for.
    func withdraw(_ doorbell: Doorbell) {
        state.withLock { if $0.waiter === doorbell { $0.waiter = nil } }
    }
}
