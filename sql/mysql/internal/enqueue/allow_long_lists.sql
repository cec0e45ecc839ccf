-- sqlq_allow_long_lists(): lets GROUP_CONCAT, which cuts its result silently, rebuild a whole list of jobs.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_allow_long_lists;
CREATE PROCEDURE sqlq_allow_long_lists()
SQL SECURITY INVOKER BEGIN
    IF @@group_concat_max_len < 1073741824 THEN
        SET SESSION group_concat_max_len = 1073741824;
    END IF;
END;
