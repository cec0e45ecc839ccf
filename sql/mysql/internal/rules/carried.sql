-- sqlq_carried(OUT fingerprints): the fingerprints that registered processes carry, as a list in hex. Each starts with x,
-- since one may be empty. They are read apart from any change, which could lock the processes' rows.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_carried;
CREATE PROCEDURE sqlq_carried(OUT p_fingerprints LONGTEXT CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(GROUP_CONCAT(DISTINCT CONCAT('x', HEX(fingerprint))), '') INTO p_fingerprints FROM sqlq_processes;
END;
