-- CALL sqlq_save_steps(process_id, seq, entries): stores what jobs that the process holds have done. They stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind". A "value" is a string of JSON.
--   'step'         stores "value" under "name". With "state": "failed", it is an error that the job has gone past.
--   'sleep'        begins a wait of "wait" seconds under "name"
--   'receive'      takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'receive_any'  does so for an array of signals' names, which is its "value". It stores the first one's [name, payload].
--   'join'         waits in the same way for an array of jobs' ids to end. With a "state", 'done' or 'failed', it stores "value".
--   'forget'       deletes the error or the waiting join under "name", and any later errors, unless another step has come since
--   'drop'         deletes only the error under "name", whatever has come since
--   'checkpoint'   replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
--   'progress'     replaces the job's progress with "value"
-- What a name first ends with, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'failed', 'timed out'  The job goes on. A join that has timed out is still stored as waiting.
--   'ended'                        So is one whose jobs have all ended, and sqlq_list_joined has their results.
--   'waiting'                      The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'             Nothing changed: the name has another kind or a later step, or the job has reached its limits.
--   'lost'                         The process does not hold the job.
-- Anything new but progress resets a job's count of crashes. A job needs a worker with workflows once it has a join, a receive_any,
-- a step with a "state", or a value with one of pysqlq's own type tags.
-- Locks: waits for the jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_save_steps;
CREATE PROCEDURE sqlq_save_steps(p_process_id BIGINT, p_seq BIGINT, p_entries LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_number, v_crashes, v_name_bytes, v_value_bytes INT;
    DECLARE v_job_id BIGINT;
    DECLARE v_kind, v_state, v_answer, v_resumes VARCHAR(20) CHARSET utf8mb4;
    DECLARE v_name, v_value, v_stored, v_answers LONGTEXT CHARSET utf8mb4;
    DECLARE v_wait DOUBLE;
    DECLARE v_own, v_has_value, v_has_begun, v_is_cancelled, v_needs_workflows, v_is_progress BOOLEAN;
    -- A long text column would put this table on disk, which takes longer than storing the steps.
    DECLARE c_entries CURSOR FOR SELECT * FROM JSON_TABLE(p_entries, '$[*]' COLUMNS (
        number FOR ORDINALITY, id BIGINT PATH '$.id', kind VARCHAR(20) CHARSET utf8mb4 PATH '$.kind', name VARCHAR(300) CHARSET utf8mb4 PATH '$.name',
        value VARCHAR(500) CHARSET utf8mb4 PATH '$.value', has_value INT EXISTS PATH '$.value',
        state VARCHAR(20) CHARSET utf8mb4 PATH '$.state', wait DOUBLE PATH '$.wait', resumes VARCHAR(5) PATH '$.resumes')) given ORDER BY id, number;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    IF p_seq IS NULL OR CASE WHEN JSON_VALID(p_entries) THEN JSON_TYPE(p_entries) <> 'ARRAY' ELSE TRUE END THEN
        CALL sqlq_refuse('seq must be a number, and entries a JSON array');
    END IF;
    CALL sqlq_size_limit('name bytes', v_name_bytes);
    CALL sqlq_size_limit('args bytes', v_value_bytes);
    CALL sqlq_begin_change(v_own);
    OPEN c_entries;
    entries: LOOP
        SET v_number = NULL, v_has_begun = NULL, v_is_cancelled = FALSE, v_is_progress = FALSE, v_answer = 'done', v_stored = NULL;
        FETCH c_entries INTO v_number, v_job_id, v_kind, v_name, v_value, v_has_value, v_state, v_wait, v_resumes;
        IF v_has_value AND (CHAR_LENGTH(v_value) < 500) IS NOT TRUE THEN
            SET v_value = JSON_UNQUOTE(JSON_EXTRACT(p_entries, CONCAT('$[', v_number - 1, '].value')));
        END IF;
        IF v_number IS NULL THEN
            LEAVE entries;
        ELSEIF (CAST(v_kind AS BINARY) IN ('checkpoint', 'progress')
                OR (CAST(v_kind AS BINARY) IN ('step', 'sleep', 'receive', 'receive_any', 'join', 'forget', 'drop') AND LENGTH(v_name) BETWEEN 1 AND v_name_bytes)) IS NOT TRUE THEN
            CALL sqlq_refuse(CONCAT('each entry needs a known "kind", and a "name" of 1 to ', v_name_bytes, ' bytes'));
        ELSEIF LENGTH(v_value) > v_value_bytes THEN
            CALL sqlq_refuse(CONCAT('a value is larger than ', v_value_bytes, ' bytes'));
        ELSEIF v_state IS NOT NULL OR v_kind IN ('receive_any', 'join', 'progress') THEN
            CALL sqlq_check_entry(v_kind, v_state, v_value);
        END IF;
        SELECT is_long AND expires_at IS NULL, crashes, cancel_requested, needs_workflows INTO v_has_begun, v_crashes, v_is_cancelled, v_needs_workflows
        FROM sqlq_job_rows WHERE id = v_job_id AND process_id = p_process_id FOR UPDATE;
        IF v_has_begun IS NULL THEN
            SET v_answer = 'lost';
        ELSEIF v_kind = 'progress' THEN
            CALL sqlq_save_progress(p_process_id, p_seq, v_job_id, v_value);
        ELSEIF v_kind = 'drop' THEN
            CALL sqlq_drop_error(v_job_id, v_name);
        ELSEIF v_kind = 'forget' THEN
            CALL sqlq_forget_error(v_job_id, v_name, v_answer);
        ELSE
            IF NOT v_has_begun THEN
                CALL sqlq_begin_steps(v_job_id);
            END IF;
            IF NOT v_needs_workflows AND (v_kind IN ('receive_any', 'join') OR v_state IS NOT NULL OR LOCATE('"$type":"pysqlq.', CAST(v_value AS BINARY))) THEN
                UPDATE sqlq_job_rows SET needs_workflows = TRUE WHERE id = v_job_id;
            END IF;
            IF v_kind = 'checkpoint' THEN
                CALL sqlq_save_checkpoint(p_process_id, p_seq, v_job_id, COALESCE(v_value, 'null'), v_is_progress);
                SET v_is_progress = v_is_progress AND COALESCE(v_resumes, '') NOT IN ('false', '0');
            ELSE
                CALL sqlq_store_step(v_job_id, v_kind, v_name, v_state, v_value, v_wait, v_answer, v_stored, v_is_progress);
            END IF;
        END IF;
        IF v_is_progress AND v_crashes > 0 THEN
            UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = v_job_id;
        END IF;
        -- Values are read at the end, since all of them might not fit in one variable.
        SET v_answers = CONCAT_WS(',', v_answers, JSON_ARRAY(v_number + 0, v_answer, v_is_cancelled + 0, v_job_id + 0,
            IF(v_stored IS NULL OR CAST(v_stored AS BINARY) <=> CAST(v_value AS BINARY), NULL, v_name)));
    END LOOP;
    CLOSE c_entries;
    CALL sqlq_end_change(v_own, TRUE);
    SET v_own = NULL;
    SELECT number, answer, (SELECT s.value FROM sqlq_steps s WHERE s.job_id = given.id AND s.name = CAST(given.name AS BINARY)) AS value, is_cancelled
    FROM JSON_TABLE(CONCAT('[', v_answers, ']'), '$[*]' COLUMNS (
        number INT PATH '$[0]', answer VARCHAR(10) PATH '$[1]', is_cancelled INT PATH '$[2]', id BIGINT PATH '$[3]',
        name VARCHAR(255) CHARSET utf8mb4 PATH '$[4]')) given;
END;
