-- sqlq_add_job(task, args, options): enqueues one job in the caller's transaction, as sqlq_enqueue does, in a form that a
-- trigger can use.
-- PostgreSQL: returns the id, so set-based SQL can use it too. args and options are each text, json or jsonb.
-- Locks: as sqlq_insert_jobs.
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args text DEFAULT NULL, options text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (sqlq_insert_jobs(task, ARRAY[args], options))[1];
END $$;

-- The json and jsonb forms run as the caller, so one grant on the text form covers them.
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args text, options json) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args text, options jsonb) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args json, options text DEFAULT NULL) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args json, options json) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args json, options jsonb) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args jsonb, options text DEFAULT NULL) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args jsonb, options json) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_add_job(task text, args jsonb, options jsonb) RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_add_job($1, $2::text, $3::text) $$;
