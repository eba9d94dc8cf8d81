import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plansync.scrub import Scrubber
from plansync.scrub.shapes import REDACTED
from tests.support import GITHUB_KEY

SECRET = "q7Zx9Lm2Pw4Rt6Yv8Bn1Kd3F"
KEY_BLOCK = "-----{} RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    "template",
    [
        *(
            "API_KEY={}",
            "export DB_PASSWORD='{}'",
            'client_secret: "{}"',
            '{{"accessToken": "{}"}}',
            "token: {}",
        ),
        *(
            "Authorization: Bearer {}",
            "postgres://admin:{}@db/app",
            "curl --password {}",
            "?api_key={}&page=2",
        ),
        *(
            "ghp_{}",
            "sk-{}",
            "sk-ant-api03-{}",
            "xoxb-{}",
            "AIza{}0123456789a",
            "eyJhbGciOiJIUzI1.{}.c2lnbg",
        ),
        *("password: |\n  {}\nnext: 1", "\x1b[1mpassword\x1b[0m={}", 'log\\nSECRET=\\"{}\\"'),
        KEY_BLOCK.format("BEGIN") + "\n{}\n" + KEY_BLOCK.format("END"),
        KEY_BLOCK.format("BEGIN") + "\nProc-Type: 4,ENCRYPTED\n\n{}",
        *(
            "API_KEY_PROD={}",
            'const apiKey: string = "{}";',
            '"api_keys": ["a", "{}"]',
            "password:\n- {}",
        ),
        *("Server=x;Pwd={};", "curl -u admin:{} x", "<password>{}</password>", "ENV API_TOKEN {}"),
        *("- name: DB_PASSWORD\n  value: {}", "credentials: {{user: a, pw: {}}}"),
    ],
)
def test_secrets_are_removed(template):
    clean = Scrubber().text(template.format(SECRET))
    assert SECRET not in clean
    assert REDACTED in clean


@pytest.mark.parametrize(
    "text",
    [
        *(
            "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
            "123e4567-e89b-12d3-a456-426614174000",
        ),
        *(
            "input_tokens: 512",
            "Refresh token: add rotation",
            "primary_key=id",
            "password_file: /run/pw",
        ),
        *("API_KEY=$API_KEY", "token = get_token()", "task-management-dashboard-for-the-new-team"),
        *(
            "https://example.com:8080/a@b",
            "http://localhost:5173?user=a@b.c",
            "test_password: PASSED",
        ),
        *("key=lambda x: x.id", "<li key={item.id}>", "Forgot password: Add page", "turnkey: yes"),
    ],
)
def test_ordinary_text_stays(text):
    assert Scrubber().text(text) == text


def test_values_under_secret_names_go_at_any_depth():
    given_data = {
        "a": [{"password": 1234, "input_tokens": 5, "b": {"api_key": ["x"]}}],
        GITHUB_KEY: 1,
    }
    assert Scrubber().data(given_data) == {
        "a": [{"password": REDACTED, "input_tokens": 5, "b": {"api_key": [REDACTED]}}],
        REDACTED: 1,
    }


PIECES = [
    "password",
    "token",
    "API_KEY",
    "Bearer ",
    *"[]{}",
    "=",
    ": ",
    " ",
    "\n",
    '"',
    "'",
    "\\",
    "://",
    "@",
    "x",
    SECRET,
]


@given(st.lists(st.sampled_from([*PIECES, GITHUB_KEY]), max_size=12).map("".join))
def test_scrubbing_twice_equals_scrubbing_once(text):
    scrubber = Scrubber(["[A-Z]{4}x"])
    assert scrubber.text(scrubber.text(text)) == scrubber.text(text)


def test_nothing_written_or_printed_holds_a_secret(project):
    project.write("plansync.toml", 'scrub_patterns = ["acme-[0-9]+"]')
    leak = f"{GITHUB_KEY} acme-991"
    printed = project.run(
        "apply", input=f"status: failure\ntask: 1\nerror: a: {leak}\n{GITHUB_KEY}: 1"
    )
    printed += project.run("apply", input=f"status: {leak}\ntask: {leak}", code=1)
    printed += project.run("apply", input=f"status: [\n{leak}", code=1)
    written = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    for secret in leak.split():
        assert secret not in printed + written.decode("utf-8", "replace")


def test_a_task_is_matched_before_scrubbing(empty):
    receipt = empty.write("PLAN.md", "- [ ] Reject password=hunter2\n").apply(
        "Reject password=hunter2"
    )
    assert receipt.task.title == "Reject password=hunter2"


@pytest.mark.parametrize("status", ["failure", "unknown"])
def test_input_kept_as_received_loses_what_its_fields_lose(project, status):
    project.api().apply(
        f'status: {status}\ntask: 1\nerror: a: b\napi_key: "line\n  wrapped"\ntoken: second word\n'
    )
    assert not re.search(b"wrapped|second", b"".join(project.files().values()))


def test_a_key_in_a_title_is_not_in_its_ref(empty):
    assert (
        GITHUB_KEY[4:20].lower()
        not in empty.write("PLAN.md", f"- [ ] {GITHUB_KEY} must go").api().tasks()[0].ref
    )
