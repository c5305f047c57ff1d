-- Release 0.1 ran these and stopped, which left the folder beside this file.
CREATE KEYSPACE system_auth WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2};
CREATE TABLE system_auth.roles (k int PRIMARY KEY, again int, gone int);
INSERT INTO system_auth.roles (k, again, gone) VALUES (1, 1, 1) USING TIMESTAMP 4000000000000000;
ALTER TABLE system_auth.roles DROP (again, gone);
ALTER TABLE system_auth.roles ADD again int;
INSERT INTO system_auth.roles (k, again) VALUES (2, 2) USING TIMESTAMP 1;
