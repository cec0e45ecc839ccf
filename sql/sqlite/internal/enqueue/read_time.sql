-- sqlq_read_time(option_sets, option): reads an ISO 8601 time with Z or an offset, and accepts no other text.
-- SQLite: it reads "run_at" or "expires_at" in each object of a JSON array, and refuses the call if one is bad. SQLite's own
-- parser accepts 31 February and a missing offset. The moments are worked out where they are used, in sqlq_insert_rows and
-- sqlq_read_terms.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_read_time;
CREATE VIEW sqlq_read_time (option_sets, option) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_read_time_call INSTEAD OF INSERT ON sqlq_read_time
WHEN instr(NEW.option_sets, '"' || NEW.option || '"')
BEGIN
    SELECT iif(NEW.option = 'run_at',
        RAISE(ABORT, 'sqlq: option "run_at" must be an ISO 8601 time with Z or an offset, in the years 1000 to 8999, such as 2027-01-31T09:00:00Z'),
        RAISE(ABORT, 'sqlq: option "expires_at" must be an ISO 8601 time with Z or an offset, in the years 1000 to 8999, such as 2027-01-31T09:00:00Z'))
    FROM (SELECT substr(text, 1, 16) AS head, substr(text, 17, length(text) - 16 - length(zone)) AS seconds, zone
          FROM (SELECT text, ltrim(substr(text, 17), '0:.123456789') AS zone
                FROM (SELECT iif(type = 'object', value ->> NEW.option, NULL) AS text FROM json_each(NEW.option_sets) LIMIT -1 OFFSET 0)
                WHERE text IS NOT NULL LIMIT -1 OFFSET 0)
          LIMIT -1 OFFSET 0)  -- Without the limits, each part would be cut out once for each use.
    WHERE (head GLOB '[1-8][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9][T ][0-2][0-9]:[0-5][0-9]'
           AND date(head, '+0 days') = substr(head, 1, 10) AND substr(head, 12, 2) < '24'
           AND (seconds = '' OR seconds GLOB ':[0-5][0-9]' OR (
               seconds GLOB ':[0-5][0-9].[0-9]*' AND substr(seconds, 5) NOT GLOB '*[^0-9]*' AND length(seconds) <= 13))
           AND (zone = 'Z' OR (substr(zone, 2, 2) <= '14' AND (zone GLOB '[-+][01][0-9]:[0-5][0-9]'
               OR zone GLOB '[-+][01][0-9][0-5][0-9]' OR zone GLOB '[-+][01][0-9]')))) IS NOT TRUE;
END;
