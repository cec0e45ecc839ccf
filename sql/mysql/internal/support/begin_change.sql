-- sqlq_begin_change(OUT own): does as sqlq_begin, for an operation that locks rows which others change. sqlq_end_change closes it.
-- Locks: as sqlq_require_writer.
DROP PROCEDURE IF EXISTS sqlq_begin_change;
CREATE PROCEDURE sqlq_begin_change(OUT p_own BOOLEAN)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_require_writer();
    CALL sqlq_begin(p_own);
    -- Under this setting, locking a row that is newer than the snapshot undoes the whole transaction, even at READ COMMITTED.
    IF /*M!101108 @@innodb_snapshot_isolation OR */ FALSE THEN
        SET /*M!101108 SESSION innodb_snapshot_isolation = OFF, */ @sqlq_snapshot_isolation = TRUE;
    END IF;
END;

-- sqlq_end_change(own, keep): does as sqlq_end, and gives the caller's session its setting back.
DROP PROCEDURE IF EXISTS sqlq_end_change;
CREATE PROCEDURE sqlq_end_change(p_own BOOLEAN, p_keep BOOLEAN)
SQL SECURITY INVOKER BEGIN
    IF @sqlq_snapshot_isolation THEN
        SET /*M!101108 SESSION innodb_snapshot_isolation = ON, */ @sqlq_snapshot_isolation = NULL;
    END IF;
    CALL sqlq_end(p_own, p_keep);
END;
