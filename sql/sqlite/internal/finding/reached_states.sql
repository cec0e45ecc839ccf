-- The view sqlq_reached_states: the states that an action applies to, or for null all.
-- SQLite: it has a row for each action, with a JSON array.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_reached_states;
CREATE VIEW sqlq_reached_states (action, states) AS VALUES
    ('retry', '["failed", "cancelled"]'),
    ('restart', '["failed", "cancelled"]'),
    ('cancel', '["scheduled", "ready", "blocked", "claimed"]'),
    ('discard', '["scheduled", "ready", "blocked", "finished", "failed", "cancelled"]'),
    ('run_now', '["scheduled"]'),
    (NULL, '["scheduled", "ready", "blocked", "claimed", "finished", "failed", "cancelled"]');
