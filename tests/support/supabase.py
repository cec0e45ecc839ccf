"""A schema with the default privileges that Supabase gives the roles of its public API."""

ROLES = ("anon", "authenticated")
OPEN_TO = """
    SELECT relname::text FROM pg_class, unnest(ARRAY['anon', 'authenticated']) role
    WHERE starts_with(relname, 'sqlq_') AND relacl::text LIKE '%' || role || '=%'
    UNION SELECT proname::text FROM pg_proc, unnest(ARRAY['anon', 'authenticated']) role
    WHERE starts_with(proname, 'sqlq_') AND (prosecdef OR proname NOT IN ('sqlq_add_job', 'sqlq_signal'))
      AND has_function_privilege(role, oid, 'EXECUTE')
"""


def as_on_supabase(db):
    for role in ROLES:
        db.server.admin(
            f"DO $$ BEGIN CREATE ROLE {role}; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$"
        )
    for sort in ("TABLES", "FUNCTIONS", "SEQUENCES"):
        db.query(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {sort} TO {', '.join(ROLES)}")
