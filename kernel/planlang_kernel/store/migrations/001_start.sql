-- Amounts are decimal text. Times are seconds since 1970. A `body` is a protobuf message.

-- The content is text, or its UTF-8 compressed with zlib.
CREATE TABLE blobs (hash TEXT PRIMARY KEY, content NOT NULL);

CREATE TABLE works (id TEXT PRIMARY KEY, stored REAL NOT NULL, body_without_files BLOB NOT NULL);

CREATE TABLE work_files (
    work TEXT NOT NULL REFERENCES works ON DELETE CASCADE,
    path TEXT NOT NULL,
    blob TEXT NOT NULL,
    PRIMARY KEY (work, path)
) WITHOUT ROWID;

CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    model TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    text TEXT NOT NULL,
    finish_reason TEXT NOT NULL,
    defect TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    usage_reported INTEGER NOT NULL,
    prompt_bytes INTEGER NOT NULL,
    -- Empty, or {"calls": [[id, name, arguments], ...], "echo": text}
    tool_use_json TEXT NOT NULL,
    -- The keys of the items that the question was about, with spaces between, and the interpreter's note.
    items TEXT NOT NULL,
    items_note TEXT NOT NULL,
    -- Null for an imported answer.
    replicate INTEGER,
    imported INTEGER AS (replicate IS NULL),
    created REAL NOT NULL
);
CREATE INDEX answers_by_key ON answers (key);

-- So that no count has to read every answer. The replicate of imported answers is -1.
CREATE TABLE answer_totals (
    endpoint TEXT NOT NULL,
    model TEXT NOT NULL,
    replicate INTEGER NOT NULL,
    usage_reported INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    PRIMARY KEY (endpoint, model, replicate, usage_reported)
) WITHOUT ROWID;

CREATE TRIGGER count_new_answer AFTER INSERT ON answers BEGIN
    INSERT INTO answer_totals VALUES (
        new.endpoint, new.model, coalesce(new.replicate, -1), new.usage_reported,
        1, new.input_tokens, new.output_tokens
    ) ON CONFLICT (endpoint, model, replicate, usage_reported) DO UPDATE SET
        answers = answers + 1,
        input_tokens = input_tokens + new.input_tokens,
        output_tokens = output_tokens + new.output_tokens;
END;

CREATE TRIGGER count_pruned_answer AFTER DELETE ON answers BEGIN
    UPDATE answer_totals SET
        answers = answers - 1,
        input_tokens = input_tokens - old.input_tokens,
        output_tokens = output_tokens - old.output_tokens
    WHERE (endpoint, model, replicate, usage_reported)
        = (old.endpoint, old.model, coalesce(old.replicate, -1), old.usage_reported);
END;

-- SQLite 3.40's integrity check fails a table without rowids whose key has its columns in another order.
CREATE TABLE answer_items (
    answer INTEGER NOT NULL REFERENCES answers ON DELETE CASCADE,
    item TEXT NOT NULL,
    PRIMARY KEY (answer, item)
) WITHOUT ROWID;
CREATE INDEX answer_items_by_item ON answer_items (item);

CREATE TABLE observations (
    position INTEGER PRIMARY KEY,
    endpoint TEXT NOT NULL,
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    answer INTEGER UNIQUE REFERENCES answers ON DELETE CASCADE,
    json TEXT NOT NULL,
    created REAL NOT NULL
);
CREATE INDEX observations_by_kind ON observations (endpoint, model, kind);

CREATE TABLE kept_plans (key TEXT PRIMARY KEY, plan TEXT NOT NULL, origin INTEGER NOT NULL);

-- This row is rewritten with every call, so whatever is large is in run_documents.
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    -- The name of a token, or '' for a private socket.
    submitter TEXT NOT NULL,
    by_planner INTEGER NOT NULL,
    plan_only INTEGER NOT NULL,
    idempotency_key TEXT,
    work TEXT REFERENCES works,
    unit TEXT NOT NULL,
    created REAL NOT NULL,
    changed REAL NOT NULL,
    owner INTEGER NOT NULL,
    status INTEGER NOT NULL,
    stop_reason INTEGER NOT NULL DEFAULT 0,
    message TEXT NOT NULL DEFAULT '',
    allowance TEXT NOT NULL,
    approved INTEGER NOT NULL,
    max_agents INTEGER NOT NULL,
    journal INTEGER NOT NULL DEFAULT 1,
    last_answer_id INTEGER NOT NULL,
    agents INTEGER NOT NULL DEFAULT 0,
    calls INTEGER NOT NULL DEFAULT 0,
    cached INTEGER NOT NULL DEFAULT 0,
    spent TEXT NOT NULL DEFAULT '0',
    unknown TEXT NOT NULL DEFAULT '0',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    -- Resumes by a server, in a row, that found the run with this many calls.
    revivals INTEGER NOT NULL DEFAULT 0,
    revived_at_calls INTEGER NOT NULL DEFAULT 0,
    UNIQUE (submitter, idempotency_key)
);
CREATE INDEX runs_by_status ON runs (status);

CREATE TABLE run_documents (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    order_body BLOB NOT NULL,
    settings_body BLOB NOT NULL,
    quote_body BLOB,
    outcome_json TEXT NOT NULL DEFAULT ''
);

-- What pruned runs had spent, so that pruning frees no money under the home's cap.
CREATE TABLE pruned_spend (unit TEXT PRIMARY KEY, spent TEXT NOT NULL);

CREATE TABLE events (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    time REAL NOT NULL,
    spent TEXT NOT NULL,
    once TEXT,
    body BLOB NOT NULL,
    PRIMARY KEY (run, sequence)
) WITHOUT ROWID;
CREATE UNIQUE INDEX events_once ON events (run, once) WHERE once IS NOT NULL;

CREATE TABLE journal_entries (
    position INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    json TEXT NOT NULL
);
CREATE INDEX journal_entries_by_run ON journal_entries (run);

CREATE TABLE workers (
    position INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    journal INTEGER NOT NULL,
    is_agent INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (run, id)
);
CREATE INDEX workers_by_run ON workers (run);

CREATE TABLE calls (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    worker TEXT NOT NULL,
    turn INTEGER NOT NULL,
    journal INTEGER NOT NULL,
    key TEXT NOT NULL,
    answer INTEGER,
    failure TEXT NOT NULL,
    paid INTEGER NOT NULL DEFAULT 0,
    spent TEXT NOT NULL DEFAULT '0',
    -- [[role, [text or {"blob": hash}, ...]], ...]. With tools, the id of the call answered and the tool use follow.
    prompt_json TEXT NOT NULL,
    ended INTEGER AS (answer IS NOT NULL OR failure != ''),
    cached INTEGER AS (answer IS NOT NULL AND NOT paid),
    UNIQUE (run, worker, turn)
);
CREATE INDEX calls_by_answer ON calls (answer);

-- The answers that a run read for some of their items, without a call.
CREATE TABLE reuses (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (run, key)
) WITHOUT ROWID;

-- A row for each attempt that may be on its way to an endpoint.
CREATE TABLE reservations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    worker TEXT NOT NULL,
    turn INTEGER NOT NULL,
    amount TEXT NOT NULL
);

-- A run's counts follow the rows of its current journal, however often a row is written again.
CREATE TRIGGER count_new_worker AFTER INSERT ON workers WHEN new.is_agent BEGIN
    UPDATE runs SET agents = agents + 1 WHERE id = new.run;
END;

CREATE TRIGGER count_returning_worker AFTER UPDATE ON workers
WHEN new.is_agent AND new.journal != old.journal BEGIN
    UPDATE runs SET agents = agents + 1 WHERE id = new.run;
END;

CREATE TRIGGER count_new_call AFTER INSERT ON calls WHEN new.ended BEGIN
    UPDATE runs SET calls = calls + 1, cached = cached + new.cached WHERE id = new.run;
END;

CREATE TRIGGER count_changed_call AFTER UPDATE ON calls BEGIN
    UPDATE runs SET
        calls = calls + (new.journal = journal) * new.ended - (old.journal = journal) * old.ended,
        cached = cached + (new.journal = journal) * new.cached - (old.journal = journal) * old.cached
    WHERE id = new.run;
END;
