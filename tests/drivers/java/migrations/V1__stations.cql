-- The stations, and a way to find them by owner.
CREATE TABLE stations (id text PRIMARY KEY, owner text);
CREATE INDEX ON stations (owner);
INSERT INTO stations (id, owner) VALUES ('CS-1', 'north');
