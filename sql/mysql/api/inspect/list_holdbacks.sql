-- CALL sqlq_list_holdbacks(min_seconds, min_transactions): up to 20 things that keep the database from removing dead rows,
-- oldest first. A row has kind, name, user_name, application, seconds, which is its age, and transactions. One is listed if
-- it has reached min_seconds or, where its age is null, min_transactions. No query's text is returned.
-- MySQL: they hold back purge. kind is 'transaction', and name is the connection's id. application and transactions are
-- null, and min_transactions is not used. Without the PROCESS privilege there are no rows.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_holdbacks;
CREATE PROCEDURE sqlq_list_holdbacks(p_min_seconds DOUBLE, p_min_transactions BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_zone VARCHAR(100) DEFAULT @@session.time_zone;
    DECLARE v_found TEXT CHARSET utf8mb4;

    -- Some versions give a transaction's start in the system's zone, and others in the session's.
    SET SESSION time_zone = 'SYSTEM';
    BEGIN
        DECLARE CONTINUE HANDLER FOR 1227 SET v_found = NULL;
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SET SESSION time_zone = v_callers_zone; RESIGNAL; END;
        SELECT JSON_ARRAYAGG(JSON_ARRAY(id, seconds)) INTO v_found FROM (
            SELECT trx_mysql_thread_id AS id, UNIX_TIMESTAMP(SYSDATE()) - UNIX_TIMESTAMP(trx_started) AS seconds
            FROM information_schema.innodb_trx
            WHERE trx_mysql_thread_id NOT IN (0, CONNECTION_ID())
              -- At the lower levels a snapshot lasts only for a statement.
              AND (trx_isolation_level IN ('REPEATABLE READ', 'SERIALIZABLE') OR trx_query IS NOT NULL)
            ORDER BY trx_started LIMIT 20) oldest;
    END;
    SET SESSION time_zone = v_callers_zone;

    SELECT 'transaction' AS kind, CAST(found.id AS CHAR) AS name, session.user AS user_name, NULL AS application,
           found.seconds, NULL AS transactions
    FROM JSON_TABLE(v_found, '$[*]' COLUMNS (id BIGINT PATH '$[0]', seconds DOUBLE PATH '$[1]')) found
    LEFT JOIN information_schema.processlist session ON session.id = found.id
    WHERE found.seconds >= p_min_seconds ORDER BY found.seconds DESC;
END;
