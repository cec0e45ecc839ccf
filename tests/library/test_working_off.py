"""work_off with many jobs for later."""


def test_future_jobs_run_earliest_first_also_when_a_job_enqueues_them(client, monkeypatch):
    monkeypatch.setattr("pysqlq.client.running.working_off._PAGE_SIZE", 2)
    ran = []

    @client.task(name="note")
    def note(hours):
        ran.append(hours)
        if hours == 1:
            note.using(wait=2 * 3600).delay(2)

    for hours in (5, 3, 4, 1):
        note.using(wait=hours * 3600).delay(hours)
    assert (client.work_off(2, future=True), ran) == (2, [1, 2])
    assert [job.attempts for job in client.jobs(state="scheduled")] == [0, 0, 0]
    assert (client.work_off(future=True), ran) == (3, [1, 2, 3, 4, 5])
