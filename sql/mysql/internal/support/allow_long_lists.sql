-- sqlq_allow_long_lists(): raises the length at which GROUP_CONCAT silently cuts its result. Lists of jobs, keys and
-- settlements are far longer than the lists of ids that sqlq_begin allows for.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_allow_long_lists;
CREATE PROCEDURE sqlq_allow_long_lists()
SQL SECURITY INVOKER BEGIN
    IF @@group_concat_max_len < 1073741824 THEN
        SET SESSION group_concat_max_len = 1073741824;
    END IF;
END;
