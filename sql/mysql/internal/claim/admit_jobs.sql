-- sqlq_admit_jobs(job_ids, idle, wanted, start_within, and five OUT parameters): decides about locked jobs, in the order
-- given, and changes no job. Each gate numbers the jobs that want it, and a job starts if all its numbers fit. It is
-- stopped if the jobs that start before it fill one of its gates. A job that is neither was crowded out by one that another
-- gate stopped, so the round ends before it, and it comes first in the next.
-- The claim as a whole ends once it has all that is wanted, or at a job past the first `idle` that may not be read ahead.
-- MySQL: a job whose key or gate someone else holds is passed over.
-- Locks: tries the jobs' unique keys and gates.
DROP PROCEDURE IF EXISTS sqlq_admit_jobs;
CREATE PROCEDURE sqlq_admit_jobs(
    p_job_ids LONGTEXT CHARSET utf8mb4, p_idle INT, p_wanted INT, p_start_within DOUBLE,
    OUT p_taken LONGTEXT CHARSET utf8mb4,      -- This is a list of the jobs to claim, in order.
    OUT p_stopped LONGTEXT CHARSET utf8mb4,    -- This is a list of [id, the full gate that stops it, in hex].
    OUT p_absorbing LONGTEXT CHARSET utf8mb4,  -- An open transaction relies on these jobs' unique keys.
    OUT p_met_busy_gate BOOLEAN,
    OUT p_ends VARCHAR(5)                      -- This is 'round', 'claim', or null if every job was decided.
)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_lock_ids, v_busy_locks LONGTEXT CHARSET utf8mb4 DEFAULT '';
    DECLARE v_any_key BOOLEAN;
    DECLARE v_most_args_bytes INT;

    CALL sqlq_size_limit('read ahead args bytes', v_most_args_bytes);
    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT CRC32(g.gate) & 4095), ']'), COUNT(g.unique_key) > 0 INTO v_lock_ids, v_any_key
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_gate_names g ON g.id = given.id;
    IF v_lock_ids IS NOT NULL THEN
        CALL sqlq_lock_gates(v_lock_ids, v_busy_locks);
    END IF;
    IF v_any_key THEN
        CALL sqlq_lock_unique_keys(p_job_ids, p_absorbing);
    END IF;
    SET p_absorbing = NULLIF(p_absorbing, ''), p_met_busy_gate = v_busy_locks <> '';
    IF p_met_busy_gate OR p_absorbing IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY position), ']') INTO p_job_ids FROM (
            SELECT given.position, MIN(g.id) AS id
            FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_gate_names g ON g.id = given.id GROUP BY given.position
            HAVING MAX(FIND_IN_SET(CRC32(g.gate) & 4095, v_busy_locks) OR FIND_IN_SET(g.id, p_absorbing)) IS NOT TRUE) unobstructed;
    END IF;

    -- The windows only sum and count, since MariaDB computes any other aggregate anew for each row.
    WITH numbered AS (
        SELECT given.position, g.id, g.turn, g.gate, g.capacity, ROW_NUMBER() OVER (PARTITION BY g.gate ORDER BY given.position) AS number,
               g.crashes > 0 OR g.args_bytes > v_most_args_bytes OR (NOT g.lacks_keys AND (
                   g.rerun_interrupted IS FALSE OR (p_start_within IS NULL AND (COALESCE(g.gate, g.unique_key) IS NOT NULL OR g.expires_at IS NOT NULL)))) AS must_start
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id
    ), counted AS (  -- Only the first job at each gate counts its slots.
        SELECT n.*, SUM(IF(number > 1, 0, (
                   SELECT COALESCE(SUM(s.places), 0) FROM sqlq_slots s FORCE INDEX (to_count)
                   WHERE s.gate = n.gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > v_now))))
                   OVER (PARTITION BY gate) AS used
        FROM numbered n
    ), fitted AS (
        SELECT c.*, SUM(gate IS NOT NULL AND used + number > capacity) OVER (PARTITION BY position) = 0 AS fits
        FROM counted c
    ), filled AS (
        SELECT f.*, gate IS NOT NULL AND used + SUM(fits) OVER (PARTITION BY gate ORDER BY position) >= capacity AS is_full FROM fitted f
    ), judged AS (
        SELECT position, MIN(id) AS id, MAX(must_start) AS must_start, MIN(IF(is_full, CONCAT(turn, gate), NULL)) AS full_gate,
               CASE WHEN MIN(fits) THEN 'taken' WHEN MAX(is_full) THEN 'stopped' END AS decision
        FROM filled GROUP BY position
    ), taken AS (
        SELECT j.*, SUM(decision <=> 'taken') OVER (ORDER BY position) - (decision <=> 'taken') >= IF(must_start AND decision = 'taken', p_idle, p_wanted) AS is_past_end
        FROM judged j
    ), cut AS (
        SELECT t.*, SUM(is_past_end OR decision IS NULL) OVER (ORDER BY position) AS cuts FROM taken t
    )
    SELECT GROUP_CONCAT(IF(cuts = 0 AND decision = 'taken', id, NULL) ORDER BY position),
           GROUP_CONCAT(IF(cuts = 0 AND decision = 'stopped', CONCAT('[', id, ',"', HEX(SUBSTRING(full_gate, 2)), '"]'), NULL)),
           MIN(CASE WHEN cuts = 1 AND decision IS NULL AND NOT is_past_end THEN 'round' WHEN cuts = 1 AND is_past_end THEN 'claim' END)
    INTO p_taken, p_stopped, p_ends FROM cut;
END;
