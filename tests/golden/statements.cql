-- What a golden folder holds. Write times are given, so that Cassandra answers just the same.
CREATE KEYSPACE golden WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE golden;
CREATE TYPE place (name text, height int);
CREATE TABLE scalars (
    k int PRIMARY KEY, a ascii, bi bigint, bl blob, bo boolean, da date, de decimal, do double,
    du duration, f float, ine inet, i int, s smallint, te text, ti time, ts timestamp, tu timeuuid,
    ty tinyint, u uuid, vi varint);
CREATE TABLE nested (
    k int PRIMARY KEY, l list<int>, s set<text>, m map<text, int>, t tuple<int, text>, p place,
    f frozen<map<int, list<place>>>);
CREATE TABLE keys (
    a text, b date, c decimal, d timeuuid, e varint, f double, g frozen<list<int>>, v int,
    PRIMARY KEY ((a, b), c, d, e, f, g))
    WITH CLUSTERING ORDER BY (c ASC, d DESC, e ASC, f DESC, g ASC);
CREATE TABLE deletions (p int, c int, s text STATIC, v int, old int, PRIMARY KEY (p, c))
    WITH comment = 'every kind of deletion' AND gc_grace_seconds = 100000000;
CREATE TABLE counters (k int PRIMARY KEY, n counter);
CREATE TABLE emptied (k int PRIMARY KEY);
CREATE TABLE dropped (k int PRIMARY KEY);
CREATE TABLE readings (
    station text, at timestamp, level int, volts double, state text, note text,
    PRIMARY KEY (station, at))
    WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 630720000
    AND compaction = {'class': 'TimeWindowCompactionStrategy',
                      'compaction_window_unit': 'DAYS', 'compaction_window_size': 1};

-- This much is merged, and so compressed with zstd.
READINGS;
INSERT INTO scalars (k, a, bi, bl, bo, da, de, do, du, f, ine, i, s, te, ti, ts, tu, ty, u, vi)
    VALUES (1, 'a', -9223372036854775808, 0x00ff, true, '2024-03-01', 1.50, -0.25, 1mo2d3ns, 1.5,
    '::1', 2147483647, -32768, 'Zürich', '10:00:00.000000001', '2024-03-01T10:00:00Z',
    8e14e760-d7b2-11ee-8080-808080808080, -128, 123e4567-e89b-42d3-a456-426614174000,
    123456789012345678901234567890) USING TIMESTAMP 10;
INSERT INTO nested (k, l, s, m, t, p, f) VALUES (1, [3, 1, 3], {'b', 'a'}, {'x': 1, 'y': 2},
    (1, null), {name: 'hill', height: 90}, {1: [{name: 'pit', height: -3}]}) USING TIMESTAMP 10;
INSERT INTO keys (a, b, c, d, e, f, g, v) VALUES
    ('a', '2024-03-01', 1.50, 8e14e760-d7b2-11ee-8080-808080808080, -300, 0.5, [1, 2], 1);
INSERT INTO keys (a, b, c, d, e, f, g, v) VALUES
    ('a', '2024-03-01', -2e10, 8e14e760-d7b2-11ee-8080-808080808080, 0, 0.5, [], 2);
BEGIN UNLOGGED BATCH USING TIMESTAMP 10
    INSERT INTO deletions (p, c, s, v, old) VALUES (1, 1, 'static', 1, 1)
    INSERT INTO deletions (p, c, v) VALUES (1, 2, 2)
    INSERT INTO deletions (p, c, v) VALUES (1, 3, 3)
    INSERT INTO deletions (p, c, v) VALUES (1, 4, 4)
    INSERT INTO deletions (p, c, v) VALUES (1, 5, 5)
    INSERT INTO deletions (p, c, v) VALUES (1, 6, 6)
    INSERT INTO deletions (p, c, v) VALUES (1, 7, 7)
    INSERT INTO deletions (p, c, v) VALUES (2, 1, 1)
    INSERT INTO deletions (p, c, v) VALUES (3, 1, 1)
APPLY BATCH;
UPDATE counters SET n = n + 5 WHERE k = 1;
STATIONDB COMPACT;

-- This much is flushed, and so compressed with LZ4.
READINGS;
INSERT INTO scalars (k, a, bl, te, i) VALUES (2, '', 0x, '', null) USING TIMESTAMP 20;
UPDATE nested USING TIMESTAMP 20 SET l = l + [4], s = s - {'a'}, m['z'] = 3, p.height = 91
    WHERE k = 1;
BEGIN UNLOGGED BATCH USING TIMESTAMP 20
    DELETE v FROM deletions WHERE p = 1 AND c = 1
    DELETE FROM deletions WHERE p = 1 AND c = 2
    DELETE FROM deletions WHERE p = 1 AND c > 3 AND c <= 5
    DELETE FROM deletions WHERE p = 2
APPLY BATCH;
UPDATE deletions USING TIMESTAMP 20 AND TTL 1 SET v = 0 WHERE p = 1 AND c = 3;
UPDATE counters SET n = n - 7 WHERE k = 1;
STATIONDB FLUSH;

-- The rest is only in the log.
ALTER TABLE deletions DROP old;
ALTER TABLE deletions ADD added text;
INSERT INTO emptied (k) VALUES (1);
INSERT INTO dropped (k) VALUES (1);
TRUNCATE emptied;
DROP TABLE dropped;
READINGS;
BEGIN UNLOGGED BATCH USING TIMESTAMP 30
    UPDATE deletions SET added = 'new', s = 'changed' WHERE p = 1 AND c = 6
    DELETE FROM deletions WHERE p = 1 AND c >= 7
    DELETE FROM deletions WHERE p = 3
    UPDATE nested SET s = {'c'} WHERE k = 2
    INSERT INTO keys (a, b, c, d, e, f, g, v) VALUES
        ('a', '2024-03-01', 1.50, 9e14e760-d7b2-11ee-8080-808080808080, 7, -1, [0], 3)
APPLY BATCH;
UPDATE counters SET n = n + 100 WHERE k = 1;
-- No query sees the last write, since damage to it looks like a crash and only leaves it out.
DELETE FROM emptied WHERE k = 2;
