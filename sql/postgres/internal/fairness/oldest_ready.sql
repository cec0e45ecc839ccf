-- sqlq_oldest_ready(queue, priority, tasks, is_listed): the id of the oldest ready job of a queue and a priority, or null
-- if none has a fair key. The index has them by key, so it reads 50 jobs from each of up to 20 keys on. That covers any 20
-- keys, and up to 1,000 small ones.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_oldest_ready(p_queue text, p_priority integer, p_tasks text[], p_is_listed boolean) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_generation bigint;
    v_after text;
    v_oldest bigint;
    v_read integer;
BEGIN
    PERFORM FROM sqlq_job_rows
    WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready')) AND queue = p_queue AND priority = p_priority AND fair_key > ''
    ORDER BY generation, queue, priority, fair_key LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    FOREACH v_generation IN ARRAY sqlq_live_generations('ready') LOOP
        v_after := NULL;
        FOR v_step IN 1..20 LOOP
            SELECT least(v_oldest, min(id)), max(fair_key), count(*) INTO v_oldest, v_after, v_read FROM (
                SELECT id, fair_key FROM sqlq_job_rows
                WHERE state = 'ready' AND generation = v_generation AND queue = p_queue AND priority = p_priority
                  AND fair_key >= coalesce(v_after || chr(1), '')
                  AND sqlq_passes_filter(task, needs_workflows, p_tasks, p_is_listed) ORDER BY fair_key, id LIMIT 50) page;
            EXIT WHEN v_read < 50;
        END LOOP;
    END LOOP;
    RETURN v_oldest;
END $$;
