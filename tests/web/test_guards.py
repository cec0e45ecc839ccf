import pytest
from flask import redirect

from pysqlq import Client
from pysqlq.web import create_app, loopback_only, password_required


@pytest.fixture
def queue(tmp_path):
    return Client(f"sqlite:///{tmp_path}/jobs.db")


@pytest.mark.parametrize("authorize", [None, lambda request: False, lambda request: "truthy"])
@pytest.mark.parametrize("path", ["/", "/metrics", "/static/style.css", "/missing"])
def test_nothing_is_served_without_a_yes(queue, authorize, path):
    assert create_app(queue, authorize=authorize).test_client().get(path).status_code == 403


def test_a_callback_can_answer_for_itself(queue):
    assert create_app(queue, authorize=lambda request: redirect("/login")).test_client().get("/").location == "/login"


@pytest.mark.parametrize(
    ("host", "peer", "status"),
    [
        ("localhost:8765", "127.0.0.1", 200),
        ("[::1]:8765", "::1", 200),
        ("rebound.example", "127.0.0.1", 403),
        ("127.0.0.1.example", "127.0.0.1", 403),
        ("localhost", "192.0.2.1", 403),
    ],
)
def test_without_a_password_only_localhost_is_answered(queue, host, peer, status):
    web = create_app(queue, authorize=loopback_only).test_client()
    assert web.get("/", headers={"Host": host}, environ_base={"REMOTE_ADDR": peer}).status_code == status


def test_a_password_is_checked(queue):
    web = create_app(queue, authorize=password_required("sésame")).test_client()
    assert [web.get("/metrics", auth=auth).status_code for auth in (None, ("a", "no"), ("a", "sésame"))] == [
        401,
        401,
        200,
    ]


@pytest.mark.parametrize(
    ("token", "headers", "read_only", "allowed"),
    [
        (True, {"Sec-Fetch-Site": "same-origin"}, False, True),
        (True, {"Origin": "http://localhost"}, False, True),
        (True, {"Sec-Fetch-Site": "same-site"}, False, False),
        (True, {"Origin": "http://localhost:9"}, False, False),
        (True, {"Origin": "null"}, False, False),
        (False, {}, False, False),
        (True, {}, True, False),
    ],
)
def test_a_change_must_come_from_our_own_page(queue, token, headers, read_only, allowed):
    queue.enqueue("task")
    web = create_app(queue, authorize=loopback_only, read_only=read_only).test_client()
    assert ("Pause" in web.get("/").text) != read_only
    assert web.get("/queues/pause?name=default").status_code == 405
    form = {"token": web.get_cookie("pysqlq_token").value if token else "guess"}
    assert web.post("/queues/pause?name=default", data=form, headers=headers).status_code == (303 if allowed else 403)
    assert queue.status().queues[0].paused == allowed


def test_the_command_will_not_face_a_network_without_a_password(local_site):
    assert "set PYSQLQ_WEB_PASSWORD" in local_site.error("web", "--host", "0.0.0.0")
