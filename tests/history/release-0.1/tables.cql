-- The tables that release 0.1.0 made of log.jsonl. Its pages of four are in pages.json.

CREATE TABLE $KS.commands (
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

CREATE TABLE $KS.command_ids (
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

INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'A', 1740788000000, fb32aa18-f631-11ef-bf46-0021f47700f7, '4', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'A', 1740788000000, fb329e73-f631-11ef-8ed6-b58e35ac7698, '2', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'A', 1740788000000, fb329075-f631-11ef-8dda-cb5f7a961397, '0', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'B', 1740788000000, fb32b564-f631-11ef-affe-ee6763506025, '5', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'B', 1740788000000, fb329f2f-f631-11ef-9642-ac5c2f46e616, '3', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request) VALUES ('OLD', '2025-03-01', 'B', 1740788000000, fb329af1-f631-11ef-a2df-c4af47fb4d08, '1', '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'MeterValues', 1740787680000, 3c7696b3-f631-11ef-afb8-237e1484a3a3, 2, 'Me480', '{"connectorId":2,"transactionId":1,"meterValue":[{"sampledValue":[{"value":"1800"},{"measurand":"Power.Active.Import","unit":"kW","value":"6"}]}]}', 1740787680020, '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'MeterValues', 1740787560000, f4efeccf-f630-11ef-9ea3-2a0aa990945a, 2, 'Me360', '{"connectorId":2,"transactionId":1,"meterValue":[{"sampledValue":[{"value":"1600"},{"measurand":"Power.Active.Import","unit":"kW","value":"6"}]}]}', 1740787560020, '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'MeterValues', 1740787440000, ad6975b4-f630-11ef-b869-ede1cfd85517, 2, 'Me240', '{"connectorId":2,"transactionId":1,"meterValue":[{"sampledValue":[{"value":"1400"},{"measurand":"Power.Active.Import","unit":"kW","value":"6"}]}]}', 1740787440020, '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'MeterValues', 1740787320000, 65e2e477-f630-11ef-b292-07713dd88054, 2, 'Me120', '{"connectorId":2,"transactionId":1,"meterValue":[{"sampledValue":[{"value":"1200"},{"measurand":"Power.Active.Import","unit":"kW","value":"6"}]}]}', 1740787320020, '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'Reset', 1740787910000, c58dcc3c-f631-11ef-8b61-d9a86f427b17, 'Re710', '{}', 1740787910020, '{"status":"Rejected"}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'StartTransaction', 1740787200000, 1e5c64e3-f630-11ef-8838-2c7fde7b427b, 2, 'St0', '{"connectorId":2,"idTag":"CARD","meterStart":1000}', 1740787200020, '{"transactionId":1,"idTagInfo":{"status":"Accepted"}}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, connector_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'StatusNotification', 1740787900000, bf97d238-f631-11ef-93f6-1449990c6dd7, 2, 'St700', '{"connectorId":2,"status":"Faulted","errorCode":"GroundFailure"}', 1740787900020, '{}');
INSERT INTO $KS.commands (station_id, day_bucket, method, created_at, command_id, message_id, request, responded_at, response) VALUES ('OLD', '2025-03-01', 'StopTransaction', 1740787800000, 83fd06b9-f631-11ef-833d-5d37f84d142a, 'St600', '{"transactionId":1,"meterStop":2000,"reason":"EVDisconnected"}', 1740787800020, '{}');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('Me120', 'OLD', 65e2e477-f630-11ef-b292-07713dd88054, 1740787320000, '2025-03-01', 'MeterValues');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('Re710', 'OLD', c58dcc3c-f631-11ef-8b61-d9a86f427b17, 1740787910000, '2025-03-01', 'Reset');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('Me360', 'OLD', f4efeccf-f630-11ef-9ea3-2a0aa990945a, 1740787560000, '2025-03-01', 'MeterValues');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('Me480', 'OLD', 3c7696b3-f631-11ef-afb8-237e1484a3a3, 1740787680000, '2025-03-01', 'MeterValues');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('Me240', 'OLD', ad6975b4-f630-11ef-b869-ede1cfd85517, 1740787440000, '2025-03-01', 'MeterValues');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('4', 'OLD', fb32aa18-f631-11ef-bf46-0021f47700f7, 1740788000000, '2025-03-01', 'A');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('3', 'OLD', fb329f2f-f631-11ef-9642-ac5c2f46e616, 1740788000000, '2025-03-01', 'B');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('St700', 'OLD', bf97d238-f631-11ef-93f6-1449990c6dd7, 1740787900000, '2025-03-01', 'StatusNotification');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('5', 'OLD', fb32b564-f631-11ef-affe-ee6763506025, 1740788000000, '2025-03-01', 'B');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('0', 'OLD', fb329075-f631-11ef-8dda-cb5f7a961397, 1740788000000, '2025-03-01', 'A');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('St600', 'OLD', 83fd06b9-f631-11ef-833d-5d37f84d142a, 1740787800000, '2025-03-01', 'StopTransaction');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('St0', 'OLD', 1e5c64e3-f630-11ef-8838-2c7fde7b427b, 1740787200000, '2025-03-01', 'StartTransaction');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('2', 'OLD', fb329e73-f631-11ef-8ed6-b58e35ac7698, 1740788000000, '2025-03-01', 'A');
INSERT INTO $KS.command_ids (message_id, station_id, command_id, created_at, day_bucket, method) VALUES ('1', 'OLD', fb329af1-f631-11ef-a2df-c4af47fb4d08, 1740788000000, '2025-03-01', 'B');
