CREATE TYPE location (site text, bay int);

CREATE TABLE readings (
    station text,
    day date,
    taken_at timestamp,
    energy double,
    tags set<text>,
    phases map<text, int>,
    place frozen<location>,
    PRIMARY KEY ((station, day), taken_at)
) WITH CLUSTERING ORDER BY (taken_at DESC)
    AND default_time_to_live = 86400
    AND compaction = {'class': 'TimeWindowCompactionStrategy'};

CREATE TABLE stations (id text PRIMARY KEY, owner text);

CREATE TABLE frames (camera text PRIMARY KEY, heat vector<float, 3>);
