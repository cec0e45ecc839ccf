-- sqlq_received(job_id, kind, name, signals, OUT received): the value with which a receive or a receive_any ends now, or else null. For a
-- receive that is the payload of its first signal, and for the other, [name, payload] of the first among its signals.
-- MySQL: signals is the value that a receive_any has while it waits.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_received;
CREATE PROCEDURE sqlq_received(
    p_job_id BIGINT, p_kind VARCHAR(20) CHARSET ascii, p_name VARBINARY(255), p_signals LONGTEXT CHARSET utf8mb4, OUT p_received LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    IF p_kind = 'receive_any' THEN
        SELECT sent.name INTO p_name FROM JSON_TABLE(p_signals, '$[*]' COLUMNS (name VARCHAR(300) CHARSET utf8mb4 PATH '$')) awaited
        LEFT JOIN sqlq_signals sent FORCE INDEX (by_job) ON sent.job_id = p_job_id AND sent.name = CAST(awaited.name AS BINARY)
        ORDER BY sent.id IS NULL, sent.id LIMIT 1;
    END IF;
    SELECT IF(p_kind = 'receive', payload, CONCAT('[', JSON_QUOTE(CONVERT(name USING utf8mb4)) COLLATE utf8mb4_bin, ',', payload, ']')) INTO p_received
    FROM sqlq_signals FORCE INDEX (by_job) WHERE job_id = p_job_id AND name = p_name ORDER BY id LIMIT 1;
END;
