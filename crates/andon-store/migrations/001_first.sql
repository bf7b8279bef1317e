-- One schema for both databases. The adapter fills in the words in braces.
-- Times are milliseconds since 1970, booleans are 0 or 1, and lists are JSON.

CREATE TABLE store (format BIGINT NOT NULL);
INSERT INTO store VALUES (0);

CREATE TABLE leader (
    holder TEXT,
    term BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    last_pass_at BIGINT,
    -- The user name of the last leader's Telegram bot: null if it had none, empty until it is known.
    bot TEXT,
    -- The last way by which Telegram was reached.
    telegram_path TEXT,
    -- Where the page was last served.
    page TEXT
);
INSERT INTO leader (term, lease_until) VALUES (0, 0);

CREATE TABLE members (
    name TEXT PRIMARY KEY,
    human BIGINT NOT NULL,
    description TEXT,
    team TEXT,
    lead BIGINT NOT NULL,
    capabilities TEXT NOT NULL,
    runtime TEXT,
    status TEXT NOT NULL,
    asked_at BIGINT,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    id {id},
    agent_name TEXT NOT NULL REFERENCES members,
    label TEXT,
    created_at BIGINT NOT NULL,
    last_seen_at BIGINT,
    revoked_at BIGINT,
    hash TEXT NOT NULL UNIQUE,
    -- Only a browser's session has these.
    key_hash TEXT,
    expires_at BIGINT
);

-- The sign-in links that have not been used.
CREATE TABLE invitations (
    hash TEXT PRIMARY KEY,
    person TEXT NOT NULL REFERENCES members,
    expires_at BIGINT NOT NULL
);

CREATE TABLE lanes (
    name TEXT NOT NULL,
    member TEXT NOT NULL REFERENCES members,
    agents TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    low_disk BIGINT NOT NULL,
    PRIMARY KEY (name, member)
);

CREATE TABLE boards (
    slug TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT,
    icon TEXT,
    color TEXT,
    team_slug TEXT,
    default_workdir TEXT,
    status TEXT NOT NULL,
    status_since BIGINT NOT NULL,
    archived BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    mirror TEXT
);

CREATE TABLE cards (
    seq {id},
    id TEXT NOT NULL UNIQUE,
    board_slug TEXT NOT NULL REFERENCES boards,
    status TEXT NOT NULL CHECK (status IN
        ('triage', 'todo', 'scheduled', 'ready', 'running', 'blocked', 'review', 'done', 'archived')),
    priority BIGINT NOT NULL,
    -- Highest priority first and then oldest, as one number, so that one index gives the order
    -- of every queue and a page can start anywhere in it.
    place BIGINT GENERATED ALWAYS AS (seq - priority * 1099511627776) STORED,
    assignee TEXT REFERENCES members,
    owner TEXT NOT NULL REFERENCES members,
    created_by TEXT,
    tenant TEXT,
    project_slug TEXT,
    feature_slug TEXT,
    kind TEXT NOT NULL,
    work_type TEXT,
    needs TEXT,
    ship_now BIGINT NOT NULL,
    gate BIGINT NOT NULL,
    options TEXT NOT NULL,
    on_reject TEXT NOT NULL,
    draft BIGINT NOT NULL,
    step TEXT NOT NULL,
    review TEXT NOT NULL,
    reviewer TEXT REFERENCES members,
    builders TEXT NOT NULL,
    resources TEXT NOT NULL,
    root TEXT,
    filed_from TEXT,
    ask_scope TEXT,
    repo TEXT,
    graph TEXT,
    node TEXT,
    rounds BIGINT NOT NULL,
    session_id TEXT,
    skills TEXT NOT NULL,
    model TEXT,
    goal BIGINT NOT NULL,
    workdir TEXT,
    branch TEXT,
    worktree BIGINT NOT NULL,
    outputs TEXT NOT NULL,
    "check" TEXT,
    idempotency_key TEXT,
    scheduled_for BIGINT,
    retry_at BIGINT,
    held_by TEXT,
    block_kind TEXT,
    failures BIGINT NOT NULL,
    failure_limit BIGINT,
    runs_used BIGINT NOT NULL,
    max_runs BIGINT,
    max_runtime_seconds BIGINT,
    archived_from TEXT,
    version BIGINT NOT NULL,
    status_since BIGINT NOT NULL,
    queued_ms BIGINT NOT NULL DEFAULT 0,
    on_a_person_ms BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    completed_at BIGINT,
    updated_at BIGINT NOT NULL,
    mirror TEXT,
    title TEXT NOT NULL,
    block_reason TEXT,
    result TEXT,
    contract TEXT,
    body TEXT
);
CREATE INDEX cards_by_status ON cards (status, place, board_slug, id, status_since);
CREATE INDEX cards_by_assignee ON cards (status, assignee, place, board_slug);
CREATE INDEX cards_by_ending ON cards (status, status_since, board_slug, assignee, tenant)
    WHERE status IN ('done', 'archived');
CREATE INDEX cards_by_key ON cards (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX cards_by_root ON cards (root) WHERE root IS NOT NULL;
CREATE INDEX unapproved_gates ON cards (seq) WHERE gate = 1 AND completed_at IS NULL;
CREATE INDEX cards_by_graph ON cards (graph) WHERE graph IS NOT NULL;
CREATE INDEX cards_by_ask_scope ON cards (ask_scope) WHERE ask_scope IS NOT NULL;
CREATE INDEX cards_to_wake ON cards (scheduled_for) WHERE scheduled_for IS NOT NULL AND archived_from IS NULL;
CREATE INDEX cards_to_retry ON cards (retry_at) WHERE retry_at IS NOT NULL;

{search}

CREATE TABLE links (
    child TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    parent TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    -- A person let the child go on without the parent.
    waived BIGINT NOT NULL,
    PRIMARY KEY (child, parent)
);
CREATE INDEX links_by_parent ON links (parent, child);

CREATE TABLE comments (
    id {id},
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    author TEXT NOT NULL,
    origin TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX comments_by_card ON comments (card_id, id);

-- Rows never change, and outlive a deleted card. They go only with their whole board.
CREATE TABLE events (
    id {id},
    board TEXT NOT NULL,
    card_id TEXT,
    kind TEXT NOT NULL,
    actor TEXT,
    payload TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX events_by_card ON events (card_id, id);

CREATE TABLE runs (
    id {id},
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    agent_name TEXT NOT NULL,
    runtime TEXT,
    lane TEXT,
    wakeup_id TEXT,
    run_id TEXT,
    pooled BIGINT NOT NULL,
    claimed_at BIGINT NOT NULL,
    lease_seconds BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    slot_until BIGINT,
    heartbeat_at BIGINT,
    finished_at BIGINT,
    outcome TEXT,
    exit_code BIGINT,
    tokens BIGINT,
    turns BIGINT,
    cost_usd BIGINT,
    session TEXT,
    purpose TEXT NOT NULL,
    read_to BIGINT NOT NULL,
    -- How many milliseconds the card was in the queue before this run.
    waited BIGINT,
    token_hash TEXT,
    summary TEXT,
    metadata TEXT,
    error TEXT
);
CREATE INDEX runs_by_card ON runs (card_id, id);
CREATE UNIQUE INDEX one_open_run_per_card ON runs (card_id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_time ON runs (claimed_at);
CREATE INDEX runs_to_expire ON runs (lease_until) WHERE finished_at IS NULL;
CREATE INDEX runs_ended_by_hosts ON runs (finished_at) WHERE outcome IN ('lost', 'interrupted', 'host_failed');
CREATE INDEX runs_with_slots ON runs (slot_until) WHERE slot_until IS NOT NULL;

CREATE TABLE asks (
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    question TEXT NOT NULL,
    asked_by TEXT,
    opened_at BIGINT NOT NULL,
    closed_at BIGINT,
    answer TEXT,
    answered_by TEXT,
    PRIMARY KEY (card_id, revision)
);
CREATE UNIQUE INDEX one_open_ask_per_card ON asks (card_id) WHERE closed_at IS NULL;

CREATE INDEX asks_by_closing ON asks (closed_at);

CREATE TABLE verifications (
    id {id},
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    project_slug TEXT,
    feature_slug TEXT,
    kind TEXT,
    "check" TEXT NOT NULL,
    result TEXT NOT NULL,
    evidence TEXT,
    recorded_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX verifications_by_card ON verifications (card_id);
CREATE INDEX verifications_by_feature ON verifications (feature_slug, id);

CREATE TABLE attachments (
    id {id},
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    filename TEXT NOT NULL,
    content_type TEXT,
    size BIGINT NOT NULL,
    uploaded_by TEXT,
    created_at BIGINT NOT NULL,
    content {bytes} NOT NULL
);
CREATE INDEX attachments_by_card ON attachments (card_id);

-- A card's log, in pieces. `ends_at` counts bytes from the start of the log.
CREATE TABLE logs (
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    ends_at BIGINT NOT NULL,
    piece TEXT NOT NULL,
    PRIMARY KEY (card_id, ends_at)
);

-- What an imported card looked like at its source, so that a repeat can tell which side is newer.
CREATE TABLE imports (
    card_id TEXT PRIMARY KEY REFERENCES cards (id) ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    source_at BIGINT NOT NULL,
    source_events BIGINT NOT NULL,
    last_event BIGINT NOT NULL
);

-- The Hermes folders that are attached.
CREATE TABLE roots (
    path TEXT PRIMARY KEY,
    has_veto BIGINT NOT NULL,
    is_read BIGINT NOT NULL
);

-- One row for each mirrored card with actions that have yet to reach Hermes. They are on the card.
CREATE TABLE write_backs (
    card_id TEXT PRIMARY KEY REFERENCES cards (id) ON DELETE CASCADE,
    board TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    failing BIGINT NOT NULL
);

CREATE TABLE routines (
    name TEXT PRIMARY KEY,
    cron TEXT NOT NULL,
    time_zone TEXT,
    pipeline TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES members,
    next_at BIGINT,
    last_cards TEXT NOT NULL,
    skips BIGINT NOT NULL
);
CREATE INDEX routines_due ON routines (next_at);

CREATE TABLE occurrences (
    routine TEXT NOT NULL REFERENCES routines ON DELETE CASCADE,
    due_at BIGINT NOT NULL,
    ran BIGINT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (routine, due_at)
);

-- A person has allowed a budget again, so only the runs after this one count against it.
CREATE TABLE grants (
    scope TEXT PRIMARY KEY,
    after_run BIGINT NOT NULL
);

CREATE TABLE pauses (
    provider TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    probe_at BIGINT NOT NULL,
    probes BIGINT NOT NULL,
    evidence TEXT NOT NULL,
    told_at BIGINT NOT NULL
);

-- One row for each open card that is not running.
CREATE TABLE watches (
    card_id TEXT PRIMARY KEY REFERENCES cards (id) ON DELETE CASCADE,
    check_at BIGINT,
    wait TEXT,
    told_at BIGINT,
    escalated BIGINT NOT NULL DEFAULT 0,
    holds BIGINT NOT NULL DEFAULT 0,
    snoozed_until BIGINT,
    layout BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX watches_to_check ON watches (check_at) WHERE check_at IS NOT NULL;

-- The outbox. A row is deleted once it is delivered, or has nothing left to say.
CREATE TABLE notices (
    id {id},
    recipient TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- A card's id, or a number whose meaning follows from the kind.
    subject TEXT,
    text TEXT,
    created_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX one_notice_per_subject ON notices (recipient, kind, subject);
CREATE INDEX notices_due ON notices (due_at);

CREATE TABLE subscriptions (
    id {id},
    platform TEXT NOT NULL,
    address TEXT NOT NULL,
    thread_id BIGINT,
    board TEXT REFERENCES boards ON DELETE CASCADE,
    card_id TEXT REFERENCES cards (id) ON DELETE CASCADE,
    fallback_for TEXT REFERENCES members,
    secret TEXT,
    created_by TEXT NOT NULL
);
CREATE INDEX subscriptions_by_board ON subscriptions (board, card_id);
CREATE INDEX subscriptions_by_card ON subscriptions (card_id);

CREATE TABLE incidents (
    id {id},
    cause TEXT NOT NULL,
    message TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    ends_at BIGINT
);
CREATE INDEX incidents_by_cause ON incidents (cause);

-- A person's paired Telegram chat, and the code of a pairing that is under way.
CREATE TABLE pairings (
    person TEXT PRIMARY KEY REFERENCES members,
    chat BIGINT,
    code_hash TEXT,
    code_until BIGINT
);

CREATE TABLE panels (
    person TEXT PRIMARY KEY REFERENCES members,
    chat BIGINT NOT NULL,
    message_id BIGINT,
    text TEXT NOT NULL,
    wanted BIGINT NOT NULL
);

-- What the numbers in a Telegram message stood for. A panel has a row for each list that it has shown.
CREATE TABLE messages (
    id {id},
    person TEXT NOT NULL,
    chat BIGINT NOT NULL,
    message_id BIGINT NOT NULL,
    panel BIGINT NOT NULL,
    asks TEXT NOT NULL,
    footnote TEXT NOT NULL,
    sent_at BIGINT NOT NULL
);
CREATE INDEX messages_by_chat ON messages (chat, message_id);
CREATE INDEX messages_by_age ON messages (sent_at);

CREATE TABLE mentions (
    card_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    message BIGINT NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (card_id, revision, message)
);
CREATE INDEX mentions_by_message ON mentions (message);

-- The Telegram updates that have had their effect.
CREATE TABLE updates (
    key TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);
CREATE INDEX updates_by_age ON updates (at);
