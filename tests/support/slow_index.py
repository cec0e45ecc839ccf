"""A PostgreSQL queue whose next migration outlasts its user's statement_timeout, as it would with a large table."""


def leave_a_slow_index_to_build(db):
    db.query("DROP INDEX sqlq_jobs_to_claim")
    db.query("ALTER ROLE CURRENT_USER SET statement_timeout = '2s'")
    db.server.admin(
        "CREATE FUNCTION linger() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2.2); END'",
        "CREATE EVENT TRIGGER linger ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION linger()",
        database=db.name,
    )
