-- sqlq_add_job(task, args, options): enqueues one job in the caller's transaction and returns its id.
-- For triggers and set-based SQL. args and options are each text, json or jsonb.
-- Locks: as sqlq_insert_jobs.
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args text DEFAULT NULL, options text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (sqlq_insert_jobs(task, ARRAY[args], options))[1];
END $$;

-- The json and jsonb forms run as the caller, so one grant on the text form covers them.
DO $$
DECLARE
    v_args text;
    v_options text;
BEGIN
    FOREACH v_args IN ARRAY '{text,json,jsonb}'::text[] LOOP
        FOREACH v_options IN ARRAY '{text DEFAULT NULL,json,jsonb}'::text[] LOOP
            CONTINUE WHEN v_args = 'text' AND v_options LIKE 'text%';
            EXECUTE format(
                'CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args %s, options %s) RETURNS bigint '
                'LANGUAGE sql SET search_path FROM CURRENT AS %L',
                v_args, v_options, 'SELECT sqlq_add_job($1, $2::text, $3::text)');
        END LOOP;
    END LOOP;
END $$;
