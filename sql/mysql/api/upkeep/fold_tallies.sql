-- CALL sqlq_fold_tallies(most): once the oldest tally is 10 seconds old, adds up to `most` (at most 10,000) of them to the tasks'
-- figures, and forgets the periods that are too old. sqlq_dispatch does this too. Returns one row: folded.
-- Locks: as sqlq_fold_oldest.
DROP PROCEDURE IF EXISTS sqlq_fold_tallies;
CREATE PROCEDURE sqlq_fold_tallies(p_most INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_folded INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_fold_oldest(v_own, p_most, v_folded);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_folded AS folded;
END;
