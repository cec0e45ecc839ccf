-- The view sqlq_waited_gates: the gates that have waiters, found by skipping through the index.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_waited_gates;
CREATE VIEW sqlq_waited_gates AS
WITH RECURSIVE found (wait_kind, gate) AS (
    SELECT value, (SELECT min(j.waits_on) FROM sqlq_job_rows j WHERE j.wait_kind = value) FROM json_each('["limit", "rate"]')
    UNION ALL
    SELECT f.wait_kind, (SELECT min(j.waits_on) FROM sqlq_job_rows j WHERE j.wait_kind = f.wait_kind AND j.waits_on > f.gate)
    FROM found f WHERE f.gate IS NOT NULL
)
SELECT gate FROM found WHERE gate IS NOT NULL;
