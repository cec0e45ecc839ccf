-- CALL sqlq_list_inputs(job_id): a row for each of the job's parents, in the order of its option "after". The state is as in
-- list_related. A parent that succeeded has its result, or else an error if that could not be stored.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_inputs;
CREATE PROCEDURE sqlq_list_inputs(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT named_id AS id, state, IF(state = 'finished', result, NULL) AS result, IF(state = 'finished', error, NULL) AS error
    FROM sqlq_parents WHERE job_id = p_job_id ORDER BY position;
END;
