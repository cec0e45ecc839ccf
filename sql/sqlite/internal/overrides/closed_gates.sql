-- The view sqlq_closed_gates: a row for each of a job's gates that an override has set to 0.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_closed_gates;
CREATE VIEW sqlq_closed_gates AS SELECT id, turn, gate FROM sqlq_job_gates WHERE gate IS NOT NULL AND capacity = 0;
