-- sqlq_ready_ranges(): the parts of their index in which the ready jobs lie that the calling statement can see. An old generation
-- gets no new jobs, so a census can note where each of its queues begins. Thus neither a paused backlog nor one that is
-- being drained has to be moved.
-- Locks: none.

-- sqlq_whole_range(generation): all of a generation. No name sorts after 64 of the highest character.
CREATE OR REPLACE FUNCTION sqlq_whole_range(p_generation bigint) RETURNS sqlq_range LANGUAGE sql IMMUTABLE AS $$
    SELECT ROW(p_generation, '', repeat(chr(1114111), 64), -2147483648, 0)::sqlq_range
$$;

CREATE OR REPLACE FUNCTION sqlq_ready_ranges() RETURNS sqlq_range[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_newest constant bigint := pg_sequence_last_value('sqlq_generation');
    v_census sqlq_censuses;
    v_open bigint[];
BEGIN
    IF v_newest = 0 THEN
        RETURN ARRAY[sqlq_whole_range(0)];
    END IF;
    v_census := sqlq_last_census();
    v_open := sqlq_read_census(v_census, v_newest, 'ready', '{}');
    RETURN ARRAY(SELECT sqlq_whole_range(unnest(v_open)) UNION ALL SELECT r FROM unnest(v_census.ranges) r WHERE r.generation <> ALL (v_open));
END $$;

-- sqlq_ready_heads(ranges, first_name, last_name): the first ready job of each of these queues in each range, found by skipping
-- through the names. Null names leave the ranges as they are. The planner inlines it.
CREATE OR REPLACE FUNCTION sqlq_ready_heads(p_ranges sqlq_range[], p_first_name text DEFAULT NULL, p_last_name text DEFAULT NULL)
RETURNS TABLE (generation bigint, queue text, priority integer, fair_key text, id bigint, task text, needs_workflows boolean)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE heads AS (
        SELECT first.*, least(r.last_name, p_last_name) AS last_name FROM unnest(p_ranges) r, LATERAL (
            SELECT j.generation, j.queue, j.priority, j.fair_key, j.id, j.task, j.needs_workflows FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = r.generation AND j.queue <= least(r.last_name, p_last_name)
              AND (j.queue, j.priority, j.fair_key, j.id) >= (greatest(r.first_name, p_first_name), r.priority, '', r.id)
            ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT 1) first
        UNION ALL
        SELECT next.*, heads.last_name FROM heads, LATERAL (
            SELECT j.generation, j.queue, j.priority, j.fair_key, j.id, j.task, j.needs_workflows FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = heads.generation AND j.queue > heads.queue AND j.queue <= heads.last_name
            ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT 1) next)
    SELECT generation, queue, priority, fair_key, id, task, needs_workflows FROM heads
$$;

-- sqlq_narrow_ranges(ranges): the smallest ranges that have the same ready jobs. Those are one for each queue of each generation,
-- but a generation with many queues gets one for all. A range's id counts among the jobs that have no fair key.
CREATE OR REPLACE FUNCTION sqlq_narrow_ranges(p_ranges sqlq_range[]) RETURNS sqlq_range[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        WITH heads AS (
            SELECT *, count(*) OVER (PARTITION BY generation) > 20 AS are_many FROM (
                SELECT DISTINCT ON (generation, queue) generation, queue COLLATE "C", priority, CASE fair_key WHEN '' THEN id ELSE 0 END AS first_id
                FROM sqlq_ready_heads(p_ranges) ORDER BY generation, queue, priority, fair_key <> '', id) first)
        SELECT ROW(generation, queue, queue, priority, first_id)::sqlq_range FROM heads WHERE NOT are_many
        UNION ALL
        SELECT ROW(generation, min(queue), max(queue), -2147483648, 0)::sqlq_range FROM heads WHERE are_many GROUP BY generation);
END $$;
