-- The view sqlq_size_limits: the one file in which this dialect states each size limit.
-- SQLite: refusals must spell the numbers out, since a computed RAISE makes the file unreadable before SQLite 3.47.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_size_limits;
CREATE VIEW sqlq_size_limits AS SELECT
    255 AS name_bytes,  -- of a task, a queue or a schedule, and a schedule's text
    512 AS key_bytes,
    2097152 AS args_bytes,
    30 AS args_depth,
    262144 AS options_bytes,
    16 AS options_depth,
    8192 AS meta_bytes,
    1000000000 AS seconds,  -- of a wait or a max_run_time
    16000 AS error_characters,  -- of the latest error
    25 AS listed_errors,  -- in a job's list of failed attempts
    4000 AS listed_error_characters,
    200 AS slots_per_rate,  -- A rate with more rows than this has them merged.
    50 AS remembered_releases,
    10000 AS jobs_per_call,
    3000 AS tallies_per_dispatch,
    10000 AS parents,
    50000 AS steps_per_job,
    67108864 AS step_bytes_per_job,
    10000 AS signals_per_job,
    100 AS awaited_signals,  -- of one receive_any
    65536 AS progress_bytes,
    32768 AS cursors_bytes,  -- A worker with more fair cursors than this starts them afresh.
    200 AS jobs_searched_for_a_cycle,
    1000 AS notes_per_round,  -- It also bounds the jobs that one note changes at a time.
    32768 AS read_ahead_args_bytes;  -- A job with larger arguments is claimed only for an idle thread.
