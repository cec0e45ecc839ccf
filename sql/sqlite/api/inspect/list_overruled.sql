-- list_overruled(fingerprint): a row (subject, name) for each task or setting that this release declares in one way
-- while another is in force.
-- Locks: none.

-- statement: read
SELECT subject, name FROM sqlq_declarations own JOIN sqlq_declarations other USING (subject, name)
WHERE own.fingerprint = :fingerprint AND other.in_force AND other.body <> own.body
ORDER BY subject, name;
