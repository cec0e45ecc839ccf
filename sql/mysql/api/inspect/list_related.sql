-- CALL sqlq_list_related(job_id, most): rows for the job's 'batch', for up to `most` of each 'parent', and likewise each 'dependent'
-- and each 'child'. A job that is a child has its 'spawner' too, unless `most` is 0.
-- Parents that have not ended come first. Once a parent is no longer kept it has no task, and its state is how it ended,
-- or 'discarded', or null if it never was a kept job. run_when is the dependent's option "when".
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_related;
CREATE PROCEDURE sqlq_list_related(p_job_id BIGINT, p_most INT)
SQL SECURITY INVOKER BEGIN
    SELECT relation, id, CONVERT(task USING utf8mb4) AS task, state, attempts, run_when FROM (
        SELECT 'batch' AS relation, j.batch_id AS id, b.task, b.state, b.attempts, NULL AS run_when, 0 AS place
        FROM sqlq_job_rows j LEFT JOIN sqlq_job_rows b ON b.id = j.batch_id WHERE j.id = p_job_id AND j.batch_id IS NOT NULL
        UNION ALL
        (SELECT 'parent', parent_id, task, state, attempts, run_when,
                position + IF(state IN ('scheduled', 'ready', 'blocked', 'claimed'), 0, 16384) AS place
         FROM sqlq_parents WHERE job_id = p_job_id ORDER BY place LIMIT p_most)
        UNION ALL
        SELECT 'dependent', j.id, j.task, j.state, j.attempts, (SELECT run_when FROM sqlq_edges WHERE job_id = j.id AND position = 1), j.id
        FROM (SELECT DISTINCT job_id FROM sqlq_edges FORCE INDEX (by_parent) WHERE parent_id = p_job_id ORDER BY job_id LIMIT p_most) e
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = e.job_id
        UNION ALL
        SELECT k.relation, k.id, j.task, COALESCE(j.state, v.state), j.attempts, NULL, k.id FROM (
            (SELECT 'child' AS relation, joined_id AS id FROM sqlq_joins FORCE INDEX (PRIMARY) WHERE job_id = p_job_id AND is_child ORDER BY joined_id LIMIT p_most)
            UNION ALL
            (SELECT 'spawner', job_id FROM sqlq_joins FORCE INDEX (by_joined) WHERE joined_id = p_job_id AND is_child ORDER BY job_id LIMIT p_most)) k
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = k.id LEFT JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = k.id) related
    ORDER BY FIELD(relation, 'batch', 'parent', 'dependent', 'child', 'spawner'), place;
END;
