import Synchronization

/// Does pieces of work on other threads, and gives their results in the order in which they were added.
package struct OrderedWork<Value: Sendable> {
    private final class Piece: Sendable {
        let result = Mutex<Value?>(nil)
        let isDone = StopSignal()
    }

    private let queue: WorkQueue
    private let maxUnfinished: Int
    private var pieces: [Piece] = []

    package init(name: String, threads: Int) {
        maxUnfinished = threads * 2
        queue = WorkQueue(name: name, maxThreads: threads, maxWaiting: .max)
    }

    /// Once enough is under way, it waits for the oldest piece and returns its result.
    package mutating func add(_ work: @escaping @Sendable () -> Value) -> Value? {
        let piece = Piece()
        pieces.append(piece)
        _ = queue.submit {
            let value = work()
            piece.result.withLock { $0 = value }
            piece.isDone.raise()
        }
        return pieces.count > maxUnfinished ? next() : nil
    }

    /// Waits for the oldest piece. Nil if there is none.
    package mutating func next() -> Value? {
        guard !pieces.isEmpty else { return nil }
        let piece = pieces.removeFirst()
        piece.isDone.wait()
        return piece.result.withLock { $0.take() }
    }
}
