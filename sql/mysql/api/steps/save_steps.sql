-- CALL sqlq_save_steps(process_id, seq, entries): stores the progress of jobs that the process holds, which stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind":
--   'step'        stores "value", a string of JSON, under "name"
--   'sleep'       begins a wait of "wait" seconds under "name"
--   'receive'     takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'checkpoint'  replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
-- What a name first gets, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'timed out'  The job goes on.
--   'waiting'            The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'   Nothing was stored: the name belongs to another kind, or the job has reached its limits.
--   'lost'               The process does not hold the job.
-- Progress resets a job's count of crashes.
-- Locks: waits for the jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_save_steps;
CREATE PROCEDURE sqlq_save_steps(p_process_id BIGINT, p_seq BIGINT, p_entries LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_number, v_crashes, v_name_bytes, v_value_bytes INT;
    DECLARE v_job_id BIGINT;
    DECLARE v_kind, v_answer, v_resumes VARCHAR(20) CHARSET utf8mb4;
    DECLARE v_name, v_value, v_stored, v_answers LONGTEXT CHARSET utf8mb4;
    DECLARE v_wait DOUBLE;
    DECLARE v_own, v_has_value, v_has_begun, v_is_cancelled, v_is_progress BOOLEAN;
    -- A long text column would put this table on disk, which takes longer than storing the steps.
    DECLARE c_entries CURSOR FOR SELECT * FROM JSON_TABLE(p_entries, '$[*]' COLUMNS (
        number FOR ORDINALITY, id BIGINT PATH '$.id', kind VARCHAR(20) CHARSET utf8mb4 PATH '$.kind', name VARCHAR(300) CHARSET utf8mb4 PATH '$.name',
        value VARCHAR(500) CHARSET utf8mb4 PATH '$.value', has_value INT EXISTS PATH '$.value',
        wait DOUBLE PATH '$.wait', resumes VARCHAR(5) PATH '$.resumes')) given ORDER BY id, number;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    IF p_seq IS NULL OR CASE WHEN JSON_VALID(p_entries) THEN JSON_TYPE(p_entries) <> 'ARRAY' ELSE TRUE END THEN
        CALL sqlq_refuse('seq must be a number, and entries a JSON array');
    END IF;
    CALL sqlq_size_limit('name bytes', v_name_bytes);
    CALL sqlq_size_limit('args bytes', v_value_bytes);
    CALL sqlq_begin(v_own);
    OPEN c_entries;
    entries: LOOP
        SET v_number = NULL, v_has_begun = NULL, v_is_cancelled = FALSE, v_is_progress = FALSE, v_answer = 'lost', v_stored = NULL;
        FETCH c_entries INTO v_number, v_job_id, v_kind, v_name, v_value, v_has_value, v_wait, v_resumes;
        IF v_has_value AND (CHAR_LENGTH(v_value) < 500) IS NOT TRUE THEN
            SET v_value = JSON_UNQUOTE(JSON_EXTRACT(p_entries, CONCAT('$[', v_number - 1, '].value')));
        END IF;
        IF v_number IS NULL THEN
            LEAVE entries;
        ELSEIF (CAST(v_kind AS BINARY) = 'checkpoint'
                OR (CAST(v_kind AS BINARY) IN ('step', 'sleep', 'receive') AND LENGTH(v_name) BETWEEN 1 AND v_name_bytes)) IS NOT TRUE THEN
            CALL sqlq_refuse(CONCAT('each entry needs a known "kind", and a "name" of 1 to ', v_name_bytes, ' bytes'));
        ELSEIF LENGTH(v_value) > v_value_bytes THEN
            CALL sqlq_refuse(CONCAT('a value is larger than ', v_value_bytes, ' bytes'));
        END IF;
        SELECT is_long AND expires_at IS NULL, crashes, cancel_requested INTO v_has_begun, v_crashes, v_is_cancelled
        FROM sqlq_job_rows WHERE id = v_job_id AND process_id = p_process_id FOR UPDATE;
        IF NOT v_has_begun THEN
            CALL sqlq_begin_steps(v_job_id);
        END IF;
        IF v_has_begun IS NOT NULL AND v_kind = 'checkpoint' THEN
            CALL sqlq_save_checkpoint(p_process_id, p_seq, v_job_id, COALESCE(v_value, 'null'), v_is_progress);
            SET v_answer = 'done', v_is_progress = v_is_progress AND COALESCE(v_resumes, '') NOT IN ('false', '0');
        ELSEIF v_has_begun IS NOT NULL THEN
            CALL sqlq_save_step(v_job_id, v_kind, v_name, v_value, v_wait, v_answer, v_stored, v_is_progress);
        END IF;
        IF v_is_progress AND v_crashes > 0 THEN
            UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = v_job_id;
        END IF;
        -- Values are read at the end, since all of them might not fit in one variable.
        SET v_answers = CONCAT_WS(',', v_answers, JSON_ARRAY(v_number + 0, v_answer, v_is_cancelled + 0, v_job_id + 0,
            IF(CAST(v_stored AS BINARY) <=> CAST(v_value AS BINARY), NULL, v_name)));
    END LOOP;
    CLOSE c_entries;
    CALL sqlq_end(v_own, TRUE);
    SET v_own = NULL;
    SELECT number, answer, (SELECT s.value FROM sqlq_steps s WHERE s.job_id = given.id AND s.name = CAST(given.name AS BINARY) AND answer <> 'lost') AS value,
           is_cancelled
    FROM JSON_TABLE(CONCAT('[', v_answers, ']'), '$[*]' COLUMNS (
        number INT PATH '$[0]', answer VARCHAR(10) PATH '$[1]', is_cancelled INT PATH '$[2]', id BIGINT PATH '$[3]',
        name VARCHAR(255) CHARSET utf8mb4 PATH '$[4]')) given;
END;
