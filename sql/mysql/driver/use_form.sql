-- CALL sqlq_use_form(form_key, reply): lets one of the dashboard's forms act once. With a null reply it counts a use of the
-- key, and otherwise it stores what the first use did. The result is one row: uses, and the stored reply.
-- Locks: waits for the key's row.
DROP PROCEDURE IF EXISTS sqlq_use_form;
CREATE PROCEDURE sqlq_use_form(p_form_key VARCHAR(255) CHARSET utf8mb4, p_reply TEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_uses INT;
    DECLARE v_reply TEXT CHARSET utf8mb4;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    INSERT INTO sqlq_forms (form_key, used_at, uses, reply) VALUES (p_form_key, UTC_TIMESTAMP(6), 1, p_reply)
    ON DUPLICATE KEY UPDATE uses = uses + (p_reply IS NULL), reply = COALESCE(p_reply, reply);
    SELECT uses, reply INTO v_uses, v_reply FROM sqlq_forms WHERE form_key = CAST(p_form_key AS BINARY);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_uses AS uses, v_reply AS reply;
END;
