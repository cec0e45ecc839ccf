-- sqlq_shorten_windows(gate, is_prefix, window): has the places at rates end within one such window. gate is one gate's
-- name or, with is_prefix, the start of several, of which those keep their places that have a window of their own.
-- A job that has just been claimed may start a tenth of a second from now, so that is added.
-- MySQL: a job that is handed back cancels its place with a row below zero, which must never outlast that place. So the
-- places go first, then the times that the claims hold, and then such rows as came meanwhile.
-- Locks: waits for the gates' slots, and for the jobs that are running there.
DROP PROCEDURE IF EXISTS sqlq_shorten_windows;
CREATE PROCEDURE sqlq_shorten_windows(p_gate VARBINARY(520), p_is_prefix BOOLEAN, p_window DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ends_at DATETIME(6) DEFAULT UTC_TIMESTAMP(6) + INTERVAL ROUND((p_window + 0.1) * 1e6) MICROSECOND;
    DECLARE v_length INT DEFAULT LENGTH(p_gate) + (NOT p_is_prefix);
    DECLARE v_pass INT DEFAULT 1;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    CALL sqlq_allow_long_lists();
    WHILE v_pass <= 2 DO
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM sqlq_slots
        WHERE LEFT(gate, v_length) = p_gate AND job_id > 0 AND expires_at > v_ends_at AND (v_pass = 1 OR places < 0)
          AND (NOT p_is_prefix OR (SELECT per FROM sqlq_capacities c WHERE c.gate = sqlq_slots.gate) IS NULL);
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id SET s.expires_at = v_ends_at;
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids FROM sqlq_job_rows FORCE INDEX (to_serve)
        WHERE v_pass = 1 AND state = 'claimed' AND LEFT(rate_gate, v_length) = p_gate
          AND (NOT p_is_prefix OR (SELECT per FROM sqlq_capacities c WHERE c.gate = rate_gate) IS NULL);
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.rate_until = LEAST(j.rate_until, v_ends_at);
        SET v_pass = v_pass + 1;
    END WHILE;
END;
