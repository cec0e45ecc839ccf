-- sqlq_check_call(task, job_count, INOUT options): refuses an enqueue whose task name or options are not valid, and says
-- what is wrong.
-- MySQL: it also checks the size of a group, and leaves the options that are set. The arguments don't pass through it, since
-- each call copies them.
-- A procedure pays for each statement, and sqlq_check_options runs several for each option. So a value that is plainly
-- valid, and far below its limit, is not sent to be checked. The patterns for that, here and in sqlq_check_jobs, refuse
-- nothing themselves, and must pass only what the full checks pass. Narrow them with any rule that you make stricter. A new
-- option needs no change to them.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_call;
CREATE PROCEDURE sqlq_check_call(p_task LONGTEXT CHARSET utf8mb4, p_job_count INT, INOUT p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_jobs INT;

    IF (LENGTH(p_task) BETWEEN 1 AND 100) IS NOT TRUE THEN
        CALL sqlq_check_name(p_task, 'the task name must be');
    END IF;
    IF p_job_count IS NOT NULL THEN
        CALL sqlq_size_limit('jobs per call', v_most_jobs);
        IF p_job_count > v_most_jobs THEN
            CALL sqlq_refuse(CONCAT('a batch holds at most ', v_most_jobs, ' jobs'));
        END IF;
    END IF;
    IF p_options IS NOT NULL THEN
        -- The pattern fits up to seven of the commonest options, with short values that have no escapes.
        IF p_options COLLATE utf8mb4_bin NOT REGEXP CONCAT(
                '^[{](("priority": ?-?(0|[1-9][0-9]{0,8})|"(batch|child_of)": ?[1-9][0-9]{0,17}|"after": ?\\[[1-9][0-9]{0,17}\\]|"mark_absorbed": ?true|',
                '"(queue|unique_key|concurrency_key|limit_key|rate_key|key_rule|order_key|debounce_key|fair_key)": ?',
                '"[ !#-\\[\\]-~]{1,100}")(, ?(?=")|(?=[}]))){0,7}[}]\\z') THEN
            CALL sqlq_check_options(p_options);
        END IF;
    END IF;
END;

-- sqlq_check_jobs(jobs): refuses the call unless each element is an object of valid "args" and a job's own options.
-- Of a "run_at" it checks only that it is text, and leaves the rest to sqlq_read_times.
DROP PROCEDURE IF EXISTS sqlq_check_jobs;
CREATE PROCEDURE sqlq_check_jobs(p_jobs LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_job, v_options LONGTEXT CHARSET utf8mb4;
    DECLARE v_name_bytes, v_key_bytes, v_args_bytes, v_args_depth INT;
    -- Calling procedures for each job is slow, so this passes over the jobs that are plainly valid.
    DECLARE c_doubtful CURSOR FOR
        SELECT given.job FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
            job JSON PATH '$', args LONGTEXT CHARSET utf8mb4 PATH '$.args')) given
        WHERE CASE WHEN LENGTH(given.args) <= v_args_bytes AND LEFT(given.args, 1) IN ('[', '{') AND JSON_VALID(given.args)
                   THEN JSON_DEPTH(given.args) > v_args_depth OR JSON_CONTAINS_PATH(given.job, 'all', '$.wait', '$.run_at')
                        OR CONCAT(JSON_REMOVE(given.job, '$.args')) COLLATE utf8mb4_bin NOT REGEXP CONCAT(
                            '^[{](("priority": -?[0-9]{1,9}|"wait": -?[0-9]{1,9}([.][0-9]{1,20})?',
                            '|"(queue|run_at)": "([ !#-\\[\\]-~]{1,', v_name_bytes, '}+|[^"\\\\]{1,', v_name_bytes DIV 4, '}+)"',
                            '|"(unique|concurrency|limit|rate|order|debounce|fair)_key": "([ !#-\\[\\]-~]{1,', v_key_bytes, '}+|[^"\\\\]{1,', v_key_bytes DIV 4, '}+)"',
                            ')(, )?)*[}]$')
                   ELSE TRUE END;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR 3157  -- MySQL raises this at its own limit on depth.
        CALL sqlq_refuse(CONCAT('arguments are nested more than ', v_args_depth, ' levels deep'));

    CALL sqlq_size_limit('name bytes', v_name_bytes);
    CALL sqlq_size_limit('key bytes', v_key_bytes);
    CALL sqlq_size_limit('args bytes', v_args_bytes);
    CALL sqlq_size_limit('args depth', v_args_depth);
    OPEN c_doubtful;
    LOOP
        FETCH c_doubtful INTO v_job;
        IF (JSON_TYPE(JSON_EXTRACT(v_job, '$.args')) = 'STRING' AND JSON_LENGTH(JSON_REMOVE(
                v_job, '$.args', '$.queue', '$.priority', '$.wait', '$.run_at', '$.unique_key', '$.concurrency_key',
                '$.limit_key', '$.rate_key', '$.order_key', '$.debounce_key', '$.fair_key')) = 0) IS NOT TRUE THEN
            CALL sqlq_refuse('each of "jobs" must hold "args", a string of JSON, and only a queue, a priority, a time and keys');
        END IF;
        CALL sqlq_check_args(JSON_UNQUOTE(JSON_EXTRACT(v_job, '$.args')));
        SET v_options = JSON_REMOVE(v_job, '$.args');
        CALL sqlq_check_options(v_options);
    END LOOP;
END;
