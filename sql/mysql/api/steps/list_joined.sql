-- CALL sqlq_list_joined(job_id, name): a row for each job of a join that is still stored as waiting, in the order
-- given. It has the id as given, the task if the job is kept, and the state, which is as in list_related. Then come the result,
-- the first 500 characters of the error, and for a batch that has succeeded, what sqlq_batch_results gives.
-- If the results are together larger than a step's value may be, each is an empty string.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_joined;
CREATE PROCEDURE sqlq_list_joined(p_job_id BIGINT, p_name LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_most_bytes, v_bytes BIGINT;

    SELECT MAX(value) INTO v_ids FROM sqlq_steps WHERE job_id = p_job_id AND name = CAST(p_name AS BINARY) AND kind = 'join' AND state = 'waiting';
    CALL sqlq_size_limit('args bytes', v_most_bytes);
    SELECT SUM(LENGTH(COALESCE(j.result, v.result))) INTO v_bytes FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = COALESCE(a.job_id, given.id)
    LEFT JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = given.id;
    SELECT given.id, CONVERT(j.task USING utf8mb4) AS task, COALESCE(j.state, v.state) AS state,
           IF(v_bytes > v_most_bytes, '', COALESCE(j.result, v.result)) AS result, LEFT(COALESCE(j.error, v.error), 500) AS error,
           IF(j.task = 'pysqlq.batch', (SELECT b.batch FROM sqlq_batch_results b WHERE b.id = j.id), v.batch) AS batch
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = COALESCE(a.job_id, given.id)
    LEFT JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = given.id
    ORDER BY given.position;
END;
