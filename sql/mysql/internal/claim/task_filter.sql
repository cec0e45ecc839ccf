-- sqlq_task_filter(process_id, options, OUT names, OUT is_listed): the tasks that a call may claim: those that it names if
-- is_listed, and else all the others. It joins the caller's choice, as sqlq_work_on takes it, with sqlq_left_tasks. Null
-- names let every task pass.
-- For a worker without workflows the names include an empty one, which leaves out the jobs that need those.
-- MySQL: names is a list in hex, where '-' stands for the empty name.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_task_filter;
CREATE PROCEDURE sqlq_task_filter(
    p_process_id BIGINT, p_options LONGTEXT CHARSET utf8mb4, OUT p_names LONGTEXT CHARSET utf8mb4, OUT p_is_listed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_given, v_left LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_unknown, v_has_workflows BOOLEAN;

    SET p_is_listed = JSON_CONTAINS_PATH(p_options, 'one', '$.only') IS TRUE;
    SET v_given = JSON_EXTRACT(p_options, IF(p_is_listed, '$.only', '$.except'));
    IF JSON_TYPE(p_options) <> 'OBJECT' OR JSON_TYPE(v_given) <> 'ARRAY' THEN
        CALL sqlq_refuse('options must be a JSON object, in which "only" or "except" is an array of names');
    END IF;
    SELECT COUNT(*) > 0, (SELECT workflows FROM sqlq_processes WHERE id = p_process_id) INTO v_any_unknown, v_has_workflows
    FROM sqlq_unknown_tasks WHERE process_id = p_process_id;
    IF v_any_unknown OR v_given IS NOT NULL THEN
        CALL sqlq_allow_long_lists();
    END IF;
    IF v_any_unknown THEN
        SELECT GROUP_CONCAT(HEX(task)) INTO v_left FROM sqlq_left_tasks WHERE process_id = p_process_id;
    END IF;
    IF v_given IS NOT NULL THEN
        SELECT GROUP_CONCAT(HEX(name)) INTO p_names
        FROM JSON_TABLE(v_given, '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) given
        WHERE FIND_IN_SET(HEX(name), v_left) IS NOT TRUE;
    END IF;
    SET p_names = CONCAT_WS(',', p_names, IF(p_is_listed, NULL, v_left), IF(v_has_workflows, NULL, '-')),
        p_names = IF(p_is_listed, p_names, NULLIF(p_names, ''));
END;
