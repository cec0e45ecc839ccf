"""A database clock that is cheap to move. Replacing the clock's routine at each move would void every cached plan."""

INSTALL = {
    "postgres": "CREATE OR REPLACE FUNCTION sqlq_now() RETURNS timestamptz LANGUAGE sql VOLATILE AS $$ SELECT coalesce("
    "to_timestamp(nullif(current_setting('model.now', true), '')::float8), clock_timestamp()) $$",
    "sqlite": "CREATE TABLE model_clock (now REAL);\nINSERT INTO model_clock VALUES (NULL);\nDROP VIEW sqlq_clock;\n"
    "CREATE VIEW sqlq_clock AS SELECT coalesce((SELECT now FROM model_clock), "
    "round((julianday('now') - 2440587.5) * 86400000) / 1000) AS now;",
}


class Clock:
    """On the servers, it stops and moves for the test's own connection only."""

    def __init__(self, db):
        self.db = db
        self.now = None
        db.set_clock()  # This has the database put its own clock back after the test.
        if db.dialect in INSTALL:
            db.link.run_script(INSTALL[db.dialect])
        self.set(None)

    def set(self, epoch):
        """Given None, the clock runs by itself again."""
        self.now = epoch
        self.db.query(
            {
                "postgres": f"SET model.now = '{epoch or ''}'",
                "mysql": f"SET timestamp = {epoch or 'DEFAULT'}",
                "sqlite": f"UPDATE model_clock SET now = {epoch or 'NULL'}",
            }[self.db.dialect]
        )

    def advance(self, seconds):
        self.set(self.now + seconds)
