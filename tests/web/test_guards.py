import urllib.error
import urllib.request

import pytest
from flask import Request, redirect

from pysqlq import Client, ConfigError
from pysqlq.web import create_app, loopback_only, password_required, token_required
from tests.web.browser import serve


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


def test_an_empty_password_is_refused():
    with pytest.raises(ConfigError, match="empty"):
        password_required("")


def test_only_metrics_are_served_without_the_token(queue):
    web = create_app(queue, authorize=token_required("right")).test_client()
    web.set_cookie("pysqlq_access_default", "wrong")
    web.set_cookie("pysqlq_token", "mine")
    for path in ("/", "/jobs", "/static/style.css", "/metrics/../jobs", "/?token=", "/?token=wr%C3%B6ng"):
        assert web.get(path).status_code == 403
    assert web.post("/queues/pause?name=default", data={"token": "mine"}).status_code == 403
    assert web.get("/metrics").status_code == 200
    for path in ("/metrics", "/?token=right"):
        assert web.get(path, headers={"Host": "rebound.example"}).status_code == 403


def test_the_token_moves_from_the_address_to_a_cookie(queue):
    web = create_app(queue, authorize=token_required("right")).test_client()
    assert web.get("/jobs?state=failed&token=right").location == "/jobs?state=failed"
    assert web.get_cookie("pysqlq_access_default").http_only
    assert web.get("/jobs").status_code == 200
    assert web.get("/?token=from-an-earlier-start").location == "/"


def test_two_dashboards_each_open_by_their_own_link(local_site):
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    local_site.environment["PYSQLQ_LOG_LEVEL"] = "debug"
    dashboards = [(server, *link.split("?")) for server, link in (serve(local_site), serve(local_site))]
    for _, address, query in dashboards:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            browser.open(address)
        with browser.open(f"{address}?{query}") as page:
            assert page.url == address
    for server, address, query in dashboards:
        with browser.open(address) as page:
            assert query.removeprefix("token=") not in page.read().decode()
        assert server.log.count(query.removeprefix("token=")) == 1
    assert dashboards[0][2] != dashboards[1][2]


@pytest.mark.parametrize("password", ["a=b", "c2VjcmV0==", "a=b, c=d", "pässword"])
def test_any_password_works_as_a_bearer_token(password):
    authorize = password_required(password)

    def is_let_in(token):
        header = f"Bearer {token}".encode().decode("latin-1")  # WSGI gives a header's bytes so.
        return authorize(Request({"HTTP_AUTHORIZATION": header})) is True

    assert is_let_in(password) and not is_let_in(password[:-1])
