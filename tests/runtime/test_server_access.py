"""A server with no key answers its own page and programs, and no other site's page."""

import pytest

import cosy
from cosy.runtime.server.access import Hosts, read_allowed_hosts, read_key
from tests.runtime.servers import JSON, local_client

BODY = b'{"inputs": "The dog sees the cat."}'
PROXIED = {"Host": "models.example", "Origin": "https://models.example"}


@pytest.fixture(scope="module")
def client(trained):
    with local_client(trained("classify").model) as client:
        yield client


def status(client, headers):
    return client.post("/predict", content=BODY, headers=JSON | headers).status_code


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_a_network"),
    [
        ("localhost", True, True),
        ("LOCALHOST.:9000", True, True),
        ("app.localhost:8000", True, True),
        ("127.0.0.1:8000", True, True),
        ("[::1]:8000", True, True),
        ("192.0.2.7:8000", False, True),
        ("[2001:db8::7]", False, True),
        ("cosy_1:8000", False, True),
        ("site.example", False, False),
        ("site.example.:8000", False, False),
        ("localhost.site.example", False, False),
        ("127.0.0.1.site.example", False, False),
        ("site.notlocalhost", False, False),
        ("localhost:8000@site.example", False, False),
        ("", False, False),
    ],
)
def test_a_name_that_a_web_site_could_have_is_refused(host, on_loopback, on_a_network):
    assert Hosts().allow(host) == on_loopback
    assert Hosts(loopback_only=False).allow(host) == on_a_network


@pytest.mark.parametrize("path", ["", "info", "metrics", "health", "docs", "openapi.json"])
def test_another_host_can_read_no_route(client, path):
    headers = {"Host": "site.example:8000", "Sec-Fetch-Site": "same-origin"}
    answer = client.get(f"/{path}", headers=headers)
    assert answer.status_code == 403 and "COSY_ALLOWED_HOSTS" in answer.json()["detail"]
    assert client.get(f"/{path}").status_code == 200


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "http://localhost:8000.site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": "multipart/form-data; boundary=x"}, 415),
    ],
    ids=str,
)
def test_only_json_from_the_same_origin_is_answered(client, headers, expected):
    assert status(client, headers) == expected


def test_a_body_with_no_type_is_told_the_header(client):
    answer = client.post("/predict", content=BODY)
    assert answer.status_code == 415 and "application/json" in answer.json()["detail"]


@pytest.mark.parametrize(("use", "expected"), [("document", 200), ("iframe", 403), ("script", 403)])
def test_another_site_may_link_to_the_page_but_not_embed_it(client, use, expected):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
    assert client.get("/", headers=headers).status_code == expected


def test_with_a_key_a_proxy_needs_no_setting(trained):
    with local_client(trained("classify").model, "sesame") as client:
        assert status(client, PROXIED | {"Authorization": "Bearer sesame"}) == 200
        assert status(client, PROXIED) == 401
        assert client.get("/", headers=PROXIED).status_code == 200


def test_with_no_key_a_proxy_is_listed(trained, monkeypatch):
    monkeypatch.setenv("COSY_ALLOWED_HOSTS", "other.example, Models.Example:443")
    with local_client(trained("classify").model, hosts=Hosts(read_allowed_hosts())) as client:
        assert status(client, PROXIED) == 200
        assert status(client, {"Origin": PROXIED["Origin"]}) == 200
        assert status(client, {"Host": "site.example"}) == 403


@pytest.mark.parametrize("entry", ["*", "https://models.example", "bücher.example"])
def test_a_bad_list_of_hosts_is_refused_at_start(monkeypatch, entry):
    monkeypatch.setenv("COSY_ALLOWED_HOSTS", f"good.example,{entry}")
    with pytest.raises(cosy.CosyError, match="COSY_ALLOWED_HOSTS") as error:
        cosy.serve("absent", port=0)
    assert entry in str(error.value)


@pytest.mark.parametrize("key", ["sesameé", "sesameключ", "sesame\n", "sesame ", " sesame"])
def test_a_key_that_a_header_cannot_carry_is_refused_at_start(run, monkeypatch, key):
    monkeypatch.setenv("COSY_API_KEY", key)
    outcome = run("serve", "absent", "--port", 0)
    assert outcome.status == 2 and "COSY_API_KEY" in outcome.err and "sesame" not in outcome.err


def test_every_key_that_is_accepted_at_start_works(trained, monkeypatch):
    key = "a  " + "".join(map(chr, range(32, 127)))
    monkeypatch.setenv("COSY_API_KEY", key)
    with local_client(trained("classify").model, read_key()) as client:
        assert status(client, {"Authorization": f"Bearer {key}"}) == 200
        assert status(client, {"Authorization": f"Bearer {key[:-1]}"}) == 401
