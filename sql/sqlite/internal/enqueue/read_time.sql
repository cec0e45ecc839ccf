-- sqlq_read_time(text): sets sqlq_scratch.moment to what an ISO 8601 time with Z or an offset names, else to null.
-- Locks: the write lock. SQLite's own parser accepts 31 February and a missing offset.
DROP VIEW IF EXISTS sqlq_read_time;
CREATE VIEW sqlq_read_time (text) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_read_time_call INSTEAD OF INSERT ON sqlq_read_time
WHEN NEW.text IS NOT NULL
BEGIN
    UPDATE sqlq_scratch SET moment = (
        SELECT unixepoch(head) + CAST(substr(seconds, 2) AS REAL)
               - iif(zone GLOB '-*', -60, 60) * (substr(zone, 2, 2) * 60 + iif(length(zone) > 3, substr(zone, -2), 0))
        FROM (SELECT head, zone, substr(rest, 1, length(rest) - length(zone)) AS seconds
              FROM (SELECT substr(NEW.text, 1, 16) AS head, substr(NEW.text, 17) AS rest,
                           ltrim(substr(NEW.text, 17), ':.0123456789') AS zone))
        WHERE head GLOB '[1-8][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9][T ][0-2][0-9]:[0-5][0-9]'
          AND date(head, '+0 days') = substr(head, 1, 10) AND substr(head, 12, 2) < '24'
          AND (seconds = '' OR seconds GLOB ':[0-5][0-9]' OR (
              seconds GLOB ':[0-5][0-9].[0-9]*' AND substr(seconds, 5) NOT GLOB '*[^0-9]*' AND length(seconds) <= 13))
          AND (zone = 'Z' OR (substr(zone, 2, 2) <= '14' AND (zone GLOB '[-+][01][0-9]'
              OR zone GLOB '[-+][01][0-9][0-5][0-9]' OR zone GLOB '[-+][01][0-9]:[0-5][0-9]'))));
END;
