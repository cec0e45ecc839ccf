from tests.support.manual import MANUAL

EXAMPLES = MANUAL / "examples" / "triggers"


def test_the_example_trigger_enqueues_in_its_statements_transaction(blank_db):
    db = blank_db
    db.migrate()
    script = (EXAMPLES / f"{db.dialect}.sql").read_text()
    db.server.admin(script, database=db.name) if db.dialect == "mysql" else db.link.run_script(script)
    db.query("INSERT INTO orders VALUES (1), (2)")
    connection = db.application_connection()
    connection.cursor().execute("INSERT INTO orders VALUES (3)")
    connection.rollback()
    assert [db.job(job.id).args for job in db.store.list_jobs(9)] == [{"order": 1}, {"order": 2}]
