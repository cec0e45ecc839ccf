-- The view sqlq_declared: the tasks of each release that is still of account. That is one that a process carries, one that is
-- awaited, the newest, and whatever was published without a fingerprint.
-- Locks: none.
CREATE OR REPLACE VIEW sqlq_declared AS
SELECT fingerprint, app, name AS task FROM sqlq_declarations
WHERE subject = 'task' AND (fingerprint = '' OR awaited_until > (SELECT sqlq_now()) OR fingerprint IN (SELECT fingerprint FROM sqlq_processes)
                            OR release_order = (SELECT max(release_order) FROM sqlq_declarations));
