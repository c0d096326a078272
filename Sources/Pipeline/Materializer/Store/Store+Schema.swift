import SQLite

extension Store {
    static let schema = Schema(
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
        ])
}
