-- sqlq_read_terms(task, jobs, options): works out the order, debounce, fair key and expiry of a group's checked jobs, or
-- refuses the call.
-- A task's published terms are a JSON object of defaults for those options. Under "keys" it has, for each key that depends
-- on the arguments, the "argument", "position" and "prefix" with which SQL can read it, or else an empty object.
-- SQLite: if the jobs have any of these, it leaves them in sqlq_scratch.terms, with "expires_at" in seconds since 1970. It
-- adds keys as sqlq_read_keys does.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_read_terms;
CREATE VIEW sqlq_read_terms (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_read_terms_call INSTEAD OF INSERT ON sqlq_read_terms
WHEN (SELECT terms FROM sqlq_tasks WHERE name = NEW.task) IS NOT NULL
  OR coalesce(NEW.options ->> 'order_key', NEW.options ->> 'order_on_failure', NEW.options ->> 'debounce_key', NEW.options ->> 'max_wait',
              NEW.options ->> 'fair_key', NEW.options ->> 'expires_in', NEW.options ->> 'expires_at') IS NOT NULL
  OR instr(NEW.jobs, '"order_key"') OR instr(NEW.jobs, '"debounce_key"') OR instr(NEW.jobs, '"fair_key"')
BEGIN
    UPDATE sqlq_scratch SET terms = (
        SELECT json_set(merged, '$.expires_at', iif(time IS NULL, now + (merged ->> 'expires_in'), (
                   SELECT unixepoch(substr(time, 1, 16)) + CAST(substr(time, 18) AS REAL) * (substr(time, 17, 1) = ':')
                          - iif(zone GLOB '-*', -60, 60) * (substr(zone, 2, 2) * 60 + iif(length(zone) > 3, substr(zone, -2), 0))
                   FROM (SELECT ltrim(substr(time, 17), '0:.123456789') AS zone))))
        FROM sqlq_clock, (
            SELECT NEW.options ->> 'expires_at' AS time, json_patch(coalesce((SELECT t.terms FROM sqlq_tasks t WHERE name = NEW.task), '{}'), (
                SELECT json_group_object(key, value) FROM json_each(NEW.options) WHERE type <> 'null'
                  AND key IN ('order_key', 'order_on_failure', 'debounce_key', 'max_wait', 'fair_key', 'expires_in'))) AS merged));
    INSERT INTO sqlq_read_keys
    SELECT NEW.jobs, rule.key, rule.value ->> 'argument', rule.value ->> 'position', coalesce(rule.value ->> 'prefix', '')
    FROM sqlq_scratch, json_each(terms, '$.keys') rule WHERE rule.value ->> 'argument' IS NOT NULL AND terms ->> rule.key IS NULL;

    SELECT CASE
        WHEN jobs = 0 THEN NULL
        WHEN NEW.task = 'pysqlq.batch' AND (ordered + debounced + fair > 0 OR terms ->> 'expires_at' IS NOT NULL)
            THEN RAISE(ABORT, 'sqlq: a batch never runs, so it takes no order, debounce, fair key or expiry: give them to its members')
        WHEN ordered < jobs AND terms -> '$.keys.order_key' IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: give option "order_key", as the argument that it is made from is missing, or is not one that SQL can read')
        WHEN ordered = 0 AND terms ->> 'order_on_failure' IS NOT NULL THEN RAISE(ABORT, 'sqlq: option "order_on_failure" needs an "order_key"')
        WHEN debounced < jobs AND terms -> '$.keys.debounce_key' IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: give option "debounce_key", as the argument that it is made from is missing, or is not one that SQL can read')
        WHEN debounced = 0 AND terms ->> 'max_wait' IS NOT NULL THEN RAISE(ABORT, 'sqlq: option "max_wait" needs a "debounce_key"')
        WHEN debounced > 0 AND coalesce(unique_key, NEW.options ->> 'unique_key', NEW.options ->> 'batch', NEW.options ->> 'after',
                                        (SELECT t.unique_key FROM sqlq_tasks t WHERE name = NEW.task)) IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: a debounced job can''t have a "unique_key", "batch" or "after"')
    END FROM (
        SELECT terms, count(*) AS jobs, count(coalesce(own ->> 'order_key', terms ->> 'order_key')) AS ordered,
               count(coalesce(own ->> 'debounce_key', terms ->> 'debounce_key')) AS debounced,
               count(coalesce(own ->> 'fair_key', terms ->> 'fair_key')) AS fair, max(own ->> 'unique_key') AS unique_key
        FROM (SELECT terms, iif(type = 'object', value, NULL) AS own FROM sqlq_scratch, json_each(coalesce(read_key, NEW.jobs))));
END;
