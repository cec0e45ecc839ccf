-- sqlq_reached_states(action, OUT states): the states that an action applies to, or for null all.
-- MySQL: they have commas between them. It refuses an unknown action.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_reached_states;
CREATE PROCEDURE sqlq_reached_states(p_action LONGBLOB, OUT p_states VARCHAR(100) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    SET p_states = IF(p_action IS NULL, 'scheduled,ready,blocked,claimed,finished,failed,cancelled', CASE p_action
        WHEN 'retry' THEN 'failed,cancelled'
        WHEN 'restart' THEN 'failed,cancelled'
        WHEN 'cancel' THEN 'scheduled,ready,blocked,claimed'
        WHEN 'discard' THEN 'scheduled,ready,blocked,finished,failed,cancelled'
        WHEN 'run_now' THEN 'scheduled'
    END);
    IF p_states IS NULL THEN
        CALL sqlq_refuse('the action must be retry, restart, cancel, discard or run_now');
    END IF;
END;
