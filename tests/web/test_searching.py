import pytest

from pysqlq.web import pages, searching
from tests.web.conftest import fail_all, links, listed


def test_one_box_finds_a_job_by_id_argument_or_text(web, db):
    db.declare(positions={"user_id": 0})
    first = db.enqueue(args=["Ann@Example.com"])
    by_position, by_name = db.enqueue(args=[first]), db.enqueue(args={"user_id": first, "url": "/?a=b"})

    def search(text):
        return listed(web.get("/jobs", query_string={"q": text}))

    assert search(f" {first} ") == [first, by_name, by_position]
    assert search(f"user_id={first}") == [by_name, by_position]
    assert search("ann@example") == [first]
    assert (search("a=b"), search('"a=b"')) == ([], [by_name])
    assert search('url="/?a=b"') == [by_name]
    token = db.enqueue(args=["dG9rZW4=", "dA=="])
    assert search("dG9rZW4=") == search("dA==") == [token]
    assert web.get("/jobs", query_string={"q": f"#{first}"}).location == f"/jobs/{first}"


@pytest.mark.parametrize("search", ["task=a", "state=ready&q=A&queue=q"])
def test_paging_either_way_reaches_every_match_once_even_when_a_search_stops_early(web, db, monkeypatch, search):
    monkeypatch.setattr(searching, "SEARCH_SECONDS", 0)
    wanted = db.enqueue_many(60, "a", queue="q")
    db.enqueue_many(10_000, "b")
    wanted += db.enqueue_many(60, "a", queue="q")
    seen = [web.get(f"/jobs?{search}")]
    while older := links(seen[-1], "Older"):
        seen.append(web.get(older[0]))
    assert [job_id for page in seen for job_id in listed(page)] == wanted[::-1]
    (stopped,) = [page for page in seen if "the search stopped at job" in page.text]
    assert links(stopped, "Search on") == links(stopped, "Older") and not links(seen[0], "Newer")
    seen = seen[-1:]
    while newer := links(seen[0], "Newer"):
        seen.insert(0, web.get(newer[0]))
    assert [job_id for page in seen for job_id in listed(page)] == wanted[::-1]


def test_each_group_of_failures_lists_only_itself_and_none_is_dropped(web, db, monkeypatch):
    monkeypatch.setattr(pages, "GROUPS_SHOWN", 2)
    groups = [fail_all(db, error, count) for error, count in (("Down: {}", 4), ("Declined: Down", 3), ("", 2))]
    first = web.get("/failures")
    assert "groups 1 to 2 of 3" in first.text
    found = [*links(first, "charge"), *links(web.get(*links(first, "Next")), "charge")]
    assert [listed(web.get(link))[::-1] for link in found] == groups
