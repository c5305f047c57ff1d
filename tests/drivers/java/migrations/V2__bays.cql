ALTER TABLE stations ADD bays int;
UPDATE stations SET bays = 4 WHERE id = 'CS-1';
