-- Whatever DESCRIBE has to quote, order or spell out. test_cqlsh.py loads it.
CREATE TYPE charging.zone (name text, "Level" int);
CREATE TYPE charging.address (zone frozen<zone>, lines list<text>);

CREATE TABLE charging."Odd" (
    "key ""one""" text,
    "select" int,
    at timestamp,
    sequence varint,
    owner text STATIC,
    home zone,
    past list<frozen<address>>,
    pair tuple<int, text>,
    tags map<text, frozen<set<int>>>,
    gone int,
    PRIMARY KEY (("key ""one""", "select"), at, sequence)
) WITH CLUSTERING ORDER BY (at DESC, sequence ASC)
    AND comment = 'the owner''s; über'
    AND bloom_filter_fp_chance = 0.0005
    AND caching = {'keys': 'NONE', 'rows_per_partition': '10'}
    AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS'}
    AND compression = {'enabled': false}
    AND default_time_to_live = 3600
    AND speculative_retry = '10ms';
ALTER TABLE charging."Odd" DROP gone;
CREATE INDEX "ByOwner" ON charging."Odd" (owner);
CREATE INDEX ON charging."Odd" (keys(tags));

CREATE TABLE charging.totals (station text PRIMARY KEY, sessions counter);
