import SQLite
import Store

/// What must hold of the store and its schedule after every transaction.
enum StoreInvariants {
    private static let lacking = ScheduledRead.Reason.lacking.rawValue
    private static let sweep = ScheduledRead.Reason.sweep.rawValue
    private static let life = (followed: 1, leaving: 2)

    /// Each is a complaint, and the rows that earn it.
    private static let rules = [
        ("item %d is in a thread, and is not held", "items WHERE thread NOT NULL AND record IS NULL"),
        (
            "item %d is in a thread that is not held",
            "items WHERE thread NOT NULL AND thread NOT IN (SELECT id FROM threads)"
        ),
        (
            "item %d is not under its parent",
            """
            items AS kid WHERE depth NOT NULL AND NOT EXISTS (
                SELECT 1 FROM items WHERE id = kid.parent AND thread = kid.thread AND ifnull(depth, -1) = kid.depth - 1)
                -- A thread whose file is ahead of a restored store is left as it is until it has been read.
                AND NOT EXISTS (SELECT 1 FROM schedule WHERE thread = kid.thread AND reason = \(lacking))
            """
        ),
        (
            "item %d is live, and deleted or forgotten",
            """
            items WHERE flags & \(ItemRow.Flags.live.rawValue)
                AND flags & \(ItemRow.Flags([.deleted, .forgotten]).rawValue)
            """
        ),
        ("item %d is held, and has no change number", "items WHERE record NOT NULL AND change IS NULL"),
        (
            "%d items are held, and the count differs",
            """
            (SELECT count(*) AS id FROM items WHERE record NOT NULL)
            WHERE id != ifnull((SELECT value FROM meta WHERE name = '\(Store.Number.heldItems.rawValue)'), 0)
            """
        ),
        (
            "thread %d is followed and not swept, or swept and not followed",
            "threads WHERE (life = \(life.followed)) != (id IN (SELECT id FROM schedule WHERE reason = \(sweep)))"
        ),
        (
            "thread %d is leaving, and nothing is to be read for it",
            """
            threads WHERE life = \(life.leaving)
                AND NOT EXISTS (SELECT 1 FROM schedule WHERE thread = threads.id AND reason = \(lacking))
            """
        ),
        (
            "thread %d has no document, and nothing is to be read for it",
            """
            threads WHERE comment_count IS NULL AND NOT is_unsettled AND missing IS NULL
                AND NOT EXISTS (SELECT 1 FROM schedule WHERE thread = threads.id AND reason = \(lacking))
            """
        ),
        (
            "item %d is to be read for a thread that is not held",
            "schedule WHERE thread NOT NULL AND thread NOT IN (SELECT id FROM threads)"
        ),
        (
            "the read of item %d waits for a backfill that it does not have",
            "schedule WHERE reason < \(sweep) AND backfill IS NULL AND due > 1e17"
        ),
    ]

    private static let query = rules.map { "SELECT printf('\($0)', id) FROM \($1)" }.joined(separator: " UNION ALL ")

    static func flaw(in database: Database) throws -> String? { try database.first(query) { $0.text(0) } }
}
