-- Two applications that stationdb is made for. Load them with: cqlsh -f examples/schema.cql

-- A charging network's log of OCPP messages.
CREATE KEYSPACE IF NOT EXISTS ocpp
    WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};

-- A station's messages of one UTC day share a partition, grouped by method, newest first. The call
-- is an INSERT, and its answer is a later UPDATE of the same row. Rows are kept for 90 days, in
-- one-day windows that leave the disk whole.
CREATE TABLE IF NOT EXISTS ocpp.commands (
    station_id text,
    day_bucket date,
    method text,
    created_at timestamp,
    command_id timeuuid,
    message_id text,
    connector_id int,
    evse_id int,
    trigger_reason text,
    request text,
    response text,
    responded_at timestamp,
    log_order bigint,    -- orders the calls of one millisecond
    direction text,      -- the call's, if the log gives one
    unconfirmed boolean, -- true for a message that awaits no answer
    result_error text,   -- the frame with which the caller refused the result
    PRIMARY KEY ((station_id, day_bucket), method, created_at, command_id)
) WITH CLUSTERING ORDER BY (method ASC, created_at DESC, command_id DESC)
    AND default_time_to_live = 7776000
    AND compaction = {'class': 'TimeWindowCompactionStrategy',
                      'compaction_window_unit': 'DAYS', 'compaction_window_size': 1};

-- Leads from a message id to the key of its row in `commands`, and is kept for a day. The station
-- and the command are in the key because message ids are not unique. Nothing is deleted here, and
-- with a grace period Cassandra would count the expired rows of a common id as tombstones.
CREATE TABLE IF NOT EXISTS ocpp.command_ids (
    message_id text,
    station_id text,
    command_id timeuuid,
    day_bucket date,
    method text,
    created_at timestamp,
    PRIMARY KEY (message_id, station_id, command_id)
) WITH CLUSTERING ORDER BY (station_id ASC, command_id DESC)
    AND default_time_to_live = 86400
    AND gc_grace_seconds = 0
    AND compaction = {'class': 'TimeWindowCompactionStrategy',
                      'compaction_window_unit': 'HOURS', 'compaction_window_size': 1};

-- What each station and each of its connectors last said. A cell's write time is the time of its
-- command, so that an old log cannot undo a newer one. OCPP 1.6 has no EVSEs, and gets -1.
CREATE TABLE IF NOT EXISTS ocpp.stations (
    station_id text,
    evse_id int,
    connector_id int,
    last_heard timestamp STATIC,
    last_called timestamp STATIC, -- the latest command that is no sign of life
    heartbeat_seconds int STATIC,
    status text,
    error_code text,
    info text,
    reported_at timestamp,
    log_order bigint,
    PRIMARY KEY (station_id, evse_id, connector_id)
) WITH default_time_to_live = 7776000
    AND gc_grace_seconds = 10800;

-- The faulted, failed and rejected commands of the last day. Each row has a TTL of its own.
CREATE TABLE IF NOT EXISTS ocpp.problems (
    station_id text,
    created_at timestamp,
    command_id timeuuid,
    method text,
    verdict text,
    reason text,
    PRIMARY KEY (station_id, created_at, command_id)
) WITH CLUSTERING ORDER BY (created_at DESC, command_id DESC)
    AND gc_grace_seconds = 0;

-- The steps of each charge. A 'start' or a 'stop' has its own time as its slot, since transaction
-- ids are not unique. The 'first' and the 'last' update of each day have that day's midnight.
CREATE TABLE IF NOT EXISTS ocpp.transactions (
    station_id text,
    transaction_id text,
    slot timestamp,
    step text,
    logged_at timestamp,
    happened_at timestamp,
    evse_id int,
    connector_id int,
    first_wh double,
    last_wh double,
    id_tag text,
    stop_reason text,
    PRIMARY KEY (station_id, transaction_id, slot, step)
) WITH default_time_to_live = 7776000
    AND gc_grace_seconds = 10800;

-- How far each followed log was read, and whether the tables above still need a backfill.
CREATE TABLE IF NOT EXISTS ocpp.bookmarks (
    name text PRIMARY KEY,
    value text
);

-- Telemetry from smart pet bowls.
CREATE KEYSPACE IF NOT EXISTS bowls
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};

-- All of a user's readings stay in one partition for good. `data` ranges from a short number to a
-- thermal image of a megabyte.
CREATE TABLE IF NOT EXISTS bowls.devicedatatable (
    user_id text,
    timestamp timestamp,
    device text,
    sensor text,
    data text,
    PRIMARY KEY (user_id, timestamp)
);

-- What was inferred from the readings, such as a meal or a refill, and its size.
CREATE TABLE IF NOT EXISTS bowls.device_events (
    device_id text,
    event_ts timestamp,
    event_type text,
    amount double,
    PRIMARY KEY (device_id, event_ts)
);
