"""The board in Chromium, beside a real run whose agent is a script."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.work.support import HONEST, SUCCESS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.posix,
    pytest.mark.sweep,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed."),
]

AGENT = f"""case "$PLANSYNC_TITLE" in
    Ask) grep -q "In blue" || {{ echo '{{status: blocked, error: "Which colour?"}}'; exit; }} ;;
    Count) echo 3 > total; echo 'grep -q 3 total' > test.sh; {SUCCESS}; exit ;;
    Wait) until [ -e "$OUT/go" ]; do echo "Step $((step += 1))"; sleep 0.5; done ;;
    esac; {HONEST}"""


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        expect.set_options(timeout=60_000)
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert errors == []


def test_a_night_is_reviewed_while_it_runs(shop, board, page):
    shop.write("total", "2\n").write("test.sh", "grep -q 2 total\n")
    shop.set_up("Wait", "Ask", "Count", "HUMAN: Sign", check="sh test.sh", settings='order = "any"')
    runner = shop.begin(AGENT, "-j", "2")
    page.goto(board())
    answer = page.get_by_role("status")

    # What is typed, and the focus, outlast the updates that the live output causes.
    box = page.get_by_role("article", name="Ask").get_by_role("textbox")
    box.fill("In ")
    output = page.locator("#now pre").first
    expect(output).to_contain_text("Step")
    expect(output).not_to_have_text(output.inner_text())
    held = page.get_by_role("article", name="Count")
    expect(held.locator(".added").last).to_have_text("+3")
    page.keyboard.type("blue")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#landed")).to_contain_text("Ask")

    held.get_by_role("button", name="Approve").click()
    expect(answer).to_contain_text("Approved")
    assert shop.read("total") == "3\n"

    page.get_by_role("button", name="Stop").click()
    expect(answer).to_contain_text("stops once")
    shop.outside.write("go", "")
    runner.communicate()
    expect(page.locator("#now")).to_contain_text("No run is going.")

    page.get_by_role("button", name="Done").click()
    expect(page.locator("#needs")).to_contain_text("Nothing does.")
    page.locator("#landed").get_by_role("link", name="Count").click()
    page.get_by_role("button", name="Undo").click()
    expect(answer).to_contain_text("Undid")
    assert (shop.states(), shop.read("total")) == (["done", "done", "ready", "done"], "2\n")


def test_the_plan_is_searched_and_follows_an_edit(shop, board, page):
    shop.set_up("Paint the door", "Sweep")
    page.goto(board() + "?screen=plan")
    page.get_by_role("searchbox").fill("paint")
    shop.write("PLAN.md", shop.read() + "- [ ] Paint the wall\n- [ ] Dust\n")

    expect(page.locator("li:visible a")).to_have_text(["Paint the door", "Paint the wall"])
