-- sqlq_follow_notes(OUT taken): expires jobs, and does the work that changes to jobs have left for later.
-- The first round takes the notes that are due, the urgent ones first. Each later one takes the urgent notes that the last
-- has left, so that a call which ends a member also ends its batch and makes the callback ready.
--   'parent'                      This job has ended or reopened, and dependents may watch it.
--   'dependent'                   This job's parents, or the jobs of its join, have not been looked at.
--   'joins'                       This job is gone, and has children or joins.
--   'count'                       This batch has changed, and may have to end or to reopen.
--   'cancel', 'retry', 'restore'  This is to be done to the batch's members.
--   'restart', 'reset'            So is this.
--   'debounce'                    This debounce key has jobs to merge, or one that may go on.
-- MySQL: it needs READ COMMITTED, as each routine reads again once it has its locks. Callers reach it through
-- sqlq_follow_due_notes, below, inside sqlq_begin. There are also these kinds:
--   'verdict'                     This parent's verdict may no longer be needed.
--   'untie'                       The same, and the job may have left edges.
--   'signal'                      This job has a new signal.
--   'commit'                      This job's outcome waits for the transaction that completed it.
--   'turn'                        This order key's turn may be free.
--   'expiry'                      This job has absorbed a duplicate that expires later.
--   'fair'                        A job has a fair key, and claims must begin to look for those.
-- Locks: tries notes, jobs and batches. Never waits.
DROP PROCEDURE IF EXISTS sqlq_follow_notes;
CREATE PROCEDURE sqlq_follow_notes(OUT p_taken INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_due_by DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_ids, v_of_urgent_edges, v_of_edges, v_of_verdicts, v_of_counts, v_of_members LONGTEXT CHARSET utf8mb4;
    DECLARE v_of_turns, v_of_merges, v_of_fairness, v_of_signals, v_of_commits, v_of_expiries, v_of_joins LONGTEXT CHARSET utf8mb4;
    DECLARE v_page_size, v_count INT;
    DECLARE v_round, v_changed INT DEFAULT 0;

    CALL sqlq_allow_long_lists();
    CALL sqlq_size_limit('notes per round', v_page_size);
    SELECT (MIN(expires_at) <= v_due_by) IS TRUE INTO p_taken FROM sqlq_terms;
    IF p_taken THEN
        CALL sqlq_expire_jobs(v_page_size, p_taken);
    END IF;
    rounds: WHILE v_round < 50 AND p_taken + v_changed <= 5 * v_page_size DO
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY due_at, id), ']') INTO v_ids FROM (
            SELECT id, due_at FROM sqlq_notes FORCE INDEX (to_follow) WHERE due_at <= v_due_by
              /*!80000 AND LENGTH(kind) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
            ORDER BY due_at, id LIMIT v_page_size) due;
        IF v_ids IS NULL THEN
            LEAVE rounds;
        END IF;
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(IF(n.kind IN ('parent', 'dependent') AND n.due_at = '1970-01-01', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind IN ('parent', 'dependent') AND n.due_at > '1970-01-01', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind IN ('verdict', 'untie'), n.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(n.kind = 'count', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind IN ('cancel', 'retry', 'restore', 'restart', 'reset'), n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind = 'turn', n.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(n.kind = 'debounce', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind = 'fair', n.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(n.kind = 'signal', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind = 'commit', n.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(n.kind = 'expiry', n.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(n.kind = 'joins', n.id, NULL)), ']')
        INTO v_count, v_of_urgent_edges, v_of_edges, v_of_verdicts, v_of_counts, v_of_members, v_of_turns, v_of_merges, v_of_fairness,
             v_of_signals, v_of_commits, v_of_expiries, v_of_joins
        FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id FOR UPDATE /*!80000 OF n */ SKIP LOCKED;
        IF v_count = 0 THEN
            LEAVE rounds;
        END IF;
        SET p_taken = p_taken + v_count, v_round = v_round + 1, v_due_by = '1970-01-01';

        IF v_of_fairness IS NOT NULL THEN
            CALL sqlq_begin_fairness(v_of_fairness);
        END IF;
        IF v_of_merges IS NOT NULL THEN
            CALL sqlq_merge_debounced(v_of_merges, v_page_size, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_expiries IS NOT NULL THEN
            CALL sqlq_extend_expiries(v_of_expiries);
        END IF;
        IF v_of_signals IS NOT NULL THEN
            CALL sqlq_follow_signals(v_of_signals);
        END IF;
        IF v_of_commits IS NOT NULL THEN
            CALL sqlq_follow_commits(v_of_commits);
        END IF;
        IF v_of_turns IS NOT NULL THEN
            CALL sqlq_pass_turns(v_of_turns, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_members IS NOT NULL THEN
            CALL sqlq_change_members(v_of_members, v_page_size, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_urgent_edges IS NOT NULL THEN
            CALL sqlq_follow_edges(v_of_urgent_edges, TRUE, v_page_size, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_edges IS NOT NULL THEN
            CALL sqlq_follow_edges(v_of_edges, FALSE, v_page_size, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_counts IS NOT NULL THEN
            CALL sqlq_count_members(v_of_counts);
        END IF;
        IF v_of_joins IS NOT NULL THEN
            CALL sqlq_drop_joins(v_of_joins, v_page_size, v_count);
            SET v_changed = v_changed + v_count;
        END IF;
        IF v_of_verdicts IS NOT NULL THEN
            CALL sqlq_drop_verdicts(v_of_verdicts);
        END IF;
    END WHILE;
END;

-- sqlq_follow_due_notes(is_safe, OUT taken): calls sqlq_follow_notes if any note or expiry is due, and if the session is at
-- READ COMMITTED or the caller says that this transaction is safe. Call it inside sqlq_begin.
-- Locks: as sqlq_follow_notes.
DROP PROCEDURE IF EXISTS sqlq_follow_due_notes;
CREATE PROCEDURE sqlq_follow_due_notes(p_is_safe BOOLEAN, OUT p_taken INT)
SQL SECURITY INVOKER BEGIN
    SELECT ((SELECT MIN(due_at) FROM sqlq_notes) <= UTC_TIMESTAMP(6) OR (SELECT MIN(expires_at) FROM sqlq_terms) <= UTC_TIMESTAMP(6)) IS TRUE
    INTO p_taken;
    IF p_taken AND (p_is_safe OR /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ = 'READ-COMMITTED') THEN
        CALL sqlq_follow_notes(p_taken);
    ELSE
        SET p_taken = 0;
    END IF;
END;
