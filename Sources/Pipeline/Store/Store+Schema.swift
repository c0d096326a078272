import SQLite

extension Store {
    package static let schema = Schema(
        applicationID: 0x544D_5354,
        migrations: [
            """
            CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
            CREATE TABLE offsets (
                topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition)) WITHOUT ROWID;

            -- What was read. `threads` repeats what lists and counts need, so that they open no large value.
            CREATE TABLE thread_items (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE threads (
                id INTEGER PRIMARY KEY, is_followed INTEGER NOT NULL, unfollowed_at INTEGER,
                is_incomplete INTEGER NOT NULL, state TEXT NOT NULL, type TEXT, title TEXT, url TEXT, author TEXT,
                score INTEGER, time INTEGER, comment_count INTEGER);
            CREATE INDEX followed_threads ON threads (is_incomplete) WHERE is_followed;
            CREATE INDEX unfollowed_threads ON threads (unfollowed_at) WHERE unfollowed_at IS NOT NULL;
            CREATE TABLE comics (id INTEGER PRIMARY KEY, title TEXT, date TEXT, image TEXT, record BLOB NOT NULL);
            CREATE TABLE snapshots (subject TEXT PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE controls (key TEXT PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE pictures (path TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, bytes BLOB NOT NULL);
            CREATE INDEX pictures_by_owner ON pictures (owner, name, path);

            -- What was made of it. A document that is gone has no digest, and keeps its revision.
            CREATE TABLE documents (
                path TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated_at INTEGER NOT NULL, digest TEXT) WITHOUT ROWID;
            CREATE TABLE outbox (
                path TEXT PRIMARY KEY, is_urgent INTEGER NOT NULL, publishes INTEGER NOT NULL, changes BLOB);
            CREATE INDEX urgent_outbox ON outbox (is_urgent);
            """,
            """
            -- A file of another size is written again. Null, so that each older file gets its final newline.
            ALTER TABLE documents ADD COLUMN size INTEGER;
            ALTER TABLE threads ADD COLUMN needs_reread INTEGER NOT NULL DEFAULT 0;
            CREATE INDEX doubted_threads ON threads (id) WHERE needs_reread;
            -- Lists, searches and feeds that are no longer configured. A list keeps the fields that it had then.
            CREATE TABLE retired (path TEXT PRIMARY KEY, since INTEGER NOT NULL, fields BLOB);
            INSERT INTO meta SELECT 'revision_ceiling', coalesce(max(revision), 0) + 1000 FROM documents;
            """,
            """
            -- A row for each item that a thread holds. `ItemMigration` fills these two from `thread_items`, and drops that.
            -- The four columns after `thread` are its placement, and are null unless a story's walk reaches it.
            CREATE TABLE items (
                id INTEGER NOT NULL, thread INTEGER NOT NULL, is_home INTEGER, parent INTEGER, parent_by TEXT,
                depth INTEGER, record BLOB NOT NULL, UNIQUE (id, thread));
            CREATE INDEX items_by_thread ON items (thread);
            CREATE TABLE thread_headers (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
            ALTER TABLE threads ADD COLUMN is_subthread INTEGER NOT NULL DEFAULT 0;
            ALTER TABLE threads ADD COLUMN story INTEGER;
            CREATE INDEX gone_documents ON documents (updated_at) WHERE digest IS NULL;
            -- Each row is a JSON array of the IDs whose records are to be published.
            CREATE TABLE item_outbox (ids TEXT NOT NULL);
            INSERT INTO meta SELECT 'first_pass', min(updated_at) FROM documents HAVING count(*) > 0;

            CREATE TABLE ranks (
                number INTEGER PRIMARY KEY, time INTEGER NOT NULL, thread INTEGER NOT NULL, score INTEGER,
                previous_score INTEGER, comment_count INTEGER, ranks TEXT NOT NULL, previous_ranks TEXT NOT NULL);
            CREATE INDEX ranks_by_thread ON ranks (thread);
            CREATE TABLE rank_files (
                path TEXT PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, size INTEGER NOT NULL) WITHOUT ROWID;

            -- A comic is read again until it has its picture, and once if it was stored without its link.
            ALTER TABLE comics ADD COLUMN is_whole INTEGER NOT NULL DEFAULT 0;

            -- Items that were read by ID, and whose parents are in no held thread.
            CREATE TABLE orphans (id INTEGER PRIMARY KEY, parent INTEGER, record BLOB NOT NULL);
            CREATE INDEX orphans_by_parent ON orphans (parent);
            -- IDs in the range of a backfill that the site does not give.
            CREATE TABLE unreadable (id INTEGER PRIMARY KEY);
            ALTER TABLE documents ADD COLUMN has_file INTEGER NOT NULL DEFAULT 1;
            CREATE INDEX documents_without_files ON documents (path) WHERE NOT has_file;
            -- Items to be read. `owner` is the thread that needs one, or else 0.
            CREATE TABLE wants (
                id INTEGER, purpose INTEGER, owner INTEGER, due INTEGER, tries INTEGER NOT NULL,
                PRIMARY KEY (id, purpose, owner)) WITHOUT ROWID;
            CREATE INDEX wants_by_time ON wants (purpose, due);
            CREATE INDEX wants_by_owner ON wants (owner) WHERE owner != 0;
            """,
            """
            -- The migration moves the rows of these tables, and then drops them.
            ALTER TABLE items RENAME TO released_items;
            ALTER TABLE threads RENAME TO released_threads;
            ALTER TABLE documents RENAME TO released_documents;
            ALTER TABLE snapshots RENAME TO released_snapshots;
            ALTER TABLE controls RENAME TO released_controls;
            ALTER TABLE comics RENAME TO released_comics;


            -- One row for each ID. `record` is null unless the item is held: the row is then the memory of a read
            -- that failed or was passed over, or of a removal. `thread` is null unless a story's thread has the item,
            -- and `parent` is then the one that the item names, in place of the one that lists it.
            CREATE TABLE items (
                id INTEGER PRIMARY KEY, change INTEGER, flags INTEGER NOT NULL, read_at INTEGER NOT NULL,
                thread INTEGER, parent INTEGER, depth INTEGER, parent_by TEXT, failure TEXT, record BLOB);
            CREATE INDEX changed_items ON items (change) WHERE change NOT NULL;
            CREATE INDEX placed_items ON items (thread) WHERE thread NOT NULL;
            CREATE INDEX unplaced_items ON items (parent) WHERE thread IS NULL AND parent NOT NULL;
            CREATE INDEX vacant_items ON items (read_at, parent) WHERE record IS NULL AND failure IS NULL;
            CREATE INDEX unreadable_items ON items (id) WHERE record IS NULL AND failure NOT NULL;
            CREATE TABLE dictionaries (number INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
            CREATE TABLE forgotten (target PRIMARY KEY) WITHOUT ROWID;

            CREATE TABLE threads (
                id INTEGER PRIMARY KEY, life INTEGER NOT NULL, resting_since INTEGER, is_archived INTEGER NOT NULL,
                wants_file INTEGER NOT NULL, is_unsettled INTEGER NOT NULL, last_order INTEGER, comment_count INTEGER,
                heading INTEGER, missing TEXT, story INTEGER, sightings BLOB);
            CREATE INDEX live_threads ON threads (life) WHERE life != 0;
            CREATE INDEX resting_threads ON threads (resting_since) WHERE life = 0 AND NOT is_archived;
            CREATE INDEX unsettled_threads ON threads (id) WHERE is_unsettled;
            CREATE INDEX incomplete_threads ON threads (life) WHERE missing NOT NULL;
            CREATE INDEX subthreads ON threads (story) WHERE sightings NOT NULL;

            -- A document that is gone has no digest, and keeps its revision. A thread has no `content`, since it is
            -- made from its items.
            CREATE TABLE documents (
                kind TEXT, name TEXT, revision INTEGER NOT NULL, updated_at INTEGER NOT NULL, digest INTEGER,
                has_file INTEGER NOT NULL, size INTEGER, change INTEGER NOT NULL, PRIMARY KEY (kind, name))
                WITHOUT ROWID;
            CREATE INDEX changed_documents ON documents (change);
            CREATE INDEX filed_documents ON documents (kind, name) WHERE has_file AND digest NOT NULL;
            CREATE INDEX expired_documents ON documents (updated_at) WHERE digest IS NULL;
            CREATE TABLE contents (path TEXT PRIMARY KEY, fields BLOB NOT NULL);
            CREATE TABLE comics (
                id INTEGER PRIMARY KEY, title TEXT, date TEXT, image TEXT, is_whole INTEGER NOT NULL, record BLOB NOT NULL);
            CREATE TABLE snapshots (subject TEXT PRIMARY KEY, record BLOB NOT NULL);
            CREATE TABLE controls (key TEXT PRIMARY KEY, record BLOB NOT NULL);
            -- Pictures whose files are to be written, or removed.
            CREATE TABLE unfiled_pictures (path TEXT PRIMARY KEY) WITHOUT ROWID;

            CREATE INDEX ranks_by_time ON ranks (time);

            -- What is to be read, when and why.
            CREATE TABLE schedule (
                id INTEGER, reason INTEGER, reach INTEGER NOT NULL, thread INTEGER, backfill INTEGER,
                since INTEGER NOT NULL, due INTEGER NOT NULL, tries INTEGER NOT NULL, has_failed INTEGER NOT NULL,
                is_under_way INTEGER NOT NULL,
                PRIMARY KEY (id, reason)) WITHOUT ROWID;
            CREATE INDEX due_reads ON schedule (backfill IS NULL, due);
            CREATE INDEX owed_reads ON schedule (has_failed, tries, backfill) WHERE reason < 5;
            CREATE INDEX reads_of_threads ON schedule (thread, has_failed, backfill) WHERE thread NOT NULL;
            CREATE INDEX reads_of_backfills ON schedule (backfill, reach) WHERE backfill NOT NULL;

            -- Each start of the writer that changed anything. A cursor from a lost future names none, or passes its end.
            CREATE TABLE epochs (first_change INTEGER PRIMARY KEY, epoch INTEGER NOT NULL);
            -- How far each outlet has been given the changes, and the events that it has yet to be given.
            CREATE TABLE outlets (
                name TEXT PRIMARY KEY, used_at INTEGER NOT NULL, change INTEGER NOT NULL, backlog_from INTEGER NOT NULL,
                backlog_to INTEGER NOT NULL, rank INTEGER NOT NULL) WITHOUT ROWID;
            CREATE TABLE events (outlet TEXT, thread INTEGER, record BLOB NOT NULL, PRIMARY KEY (outlet, thread));
            """,
        ])

    /// Whether a migration has yet to move the rows of an earlier release.
    package static func hasReleasedTables(in database: Database) throws -> Bool {
        try database.hasRow("SELECT 1 FROM sqlite_schema WHERE name = 'released_items'")
    }

    package static func dropReleasedTables(in database: Database) throws {
        let renamed = ["items", "threads", "documents", "snapshots", "controls", "comics"]
        let others = ["thread_items", "thread_headers", "orphans", "unreadable", "wants", "outbox", "item_outbox"]
        for table in renamed.map({ "released_" + $0 }) + others {
            try database.execute(script: "DROP TABLE IF EXISTS \(table)")
        }
    }
}
