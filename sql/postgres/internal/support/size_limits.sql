-- sqlq_size_limit(name): the one file in which this dialect states each size limit.
-- PostgreSQL: plans hold the answer as a constant.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_size_limit(p_name text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE p_name
        WHEN 'name bytes' THEN 255  -- of a task, a queue or a schedule, and a schedule's text
        WHEN 'key bytes' THEN 512
        WHEN 'args bytes' THEN 2097152
        WHEN 'args depth' THEN 30
        WHEN 'options bytes' THEN 262144
        WHEN 'options depth' THEN 16
        WHEN 'meta bytes' THEN 8192
        WHEN 'seconds' THEN 1000000000  -- of a wait or a max_run_time
        WHEN 'error characters' THEN 16000  -- of the latest error
        WHEN 'listed errors' THEN 25  -- in a job's list of failed attempts
        WHEN 'listed error characters' THEN 4000
        WHEN 'slots per rate' THEN 200  -- A rate with more rows than this has them merged.
        WHEN 'remembered releases' THEN 50
        WHEN 'jobs per call' THEN 10000
        WHEN 'tallies per dispatch' THEN 3000
        WHEN 'waste per census' THEN 40000  -- Stepping over so many dead entries costs about as much as a census.
        WHEN 'moves per census' THEN 2000
        WHEN 'parents' THEN 10000
        WHEN 'steps' THEN 50000  -- This and the next two are for one job.
        WHEN 'step bytes' THEN 67108864
        WHEN 'signals' THEN 10000
        WHEN 'awaited signals' THEN 100  -- of one receive_any
        WHEN 'progress bytes' THEN 65536
        WHEN 'cursors bytes' THEN 32768  -- A worker with more fair cursors than this starts them afresh.
        WHEN 'jobs searched for a cycle' THEN 200
        WHEN 'notes per round' THEN 1000  -- It also bounds the jobs that a round's notes change.
        WHEN 'read ahead args bytes' THEN 32768  -- A job with larger arguments is claimed only for an idle thread.
    END
$$;
