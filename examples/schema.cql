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
    PRIMARY KEY ((station_id, day_bucket), method, created_at, command_id)
) WITH CLUSTERING ORDER BY (method ASC, created_at DESC, command_id DESC)
    AND default_time_to_live = 7776000
    AND compaction = {'class': 'TimeWindowCompactionStrategy',
                      'compaction_window_unit': 'DAYS', 'compaction_window_size': 1};

-- Leads from a message id to the key of its row in `commands`, and is kept for a day. The station
-- and the command are in the key because message ids are not unique.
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
    AND compaction = {'class': 'TimeWindowCompactionStrategy',
                      'compaction_window_unit': 'HOURS', 'compaction_window_size': 1};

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
