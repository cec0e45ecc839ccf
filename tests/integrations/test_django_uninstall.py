import sys

from tests.install.helpers import everything
from tests.support.django_project import manage


def test_migrating_to_zero_uninstalls_once_every_job_has_ended(blank_db, project):
    manage(project, "migrate")
    job_id = blank_db.enqueue()
    refused = project.launch([sys.executable, "manage.py", "migrate", "pysqlq", "zero"])
    assert refused.wait() == 1 and "CommandError: 1 job has not ended" in refused.log, refused.log
    assert blank_db.store.cancel([job_id]) == 1
    manage(project, "migrate", "pysqlq", "zero")
    assert [name for name in everything(blank_db) if "sqlq_" in name] == []
    manage(project, "migrate")
    assert blank_db.state(blank_db.enqueue()) == "ready"
