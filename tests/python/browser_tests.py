"""Uses the explorer in headless Chromium, as a visitor would. tests/e2e/explorer.rs starts the servers."""

import re
import subprocess
import sys

from browser_harness import review_as, run_all
from playwright.sync_api import Page, Route, expect

URL, LOCKED_LINK, BINARY, MARKUP = sys.argv[1:]
NO_TIPS = "Tipping is not customary in restaurants."
TIPS = "Tipping is customary in restaurants."


def searching(page: Page) -> None:
    page.goto(URL)
    page.keyboard.press("/")
    page.keyboard.type("tipping in Japan\n")
    hits = page.locator("#hits .sentence")
    expect(hits.filter(has_text="customary")).to_have_count(2)
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Correctness").fill("0.5")
    page.get_by_role("button", name="Apply").click()
    expect(hits).to_have_text([NO_TIPS])
    page.reload()
    expect(hits).to_have_text([NO_TIPS])
    expect(page.get_by_label("Correctness")).to_have_value("0.5")
    page.get_by_role("link", name=NO_TIPS).click()
    expect(page.locator("h1")).to_have_text(NO_TIPS)
    expect(page.get_by_role("link", name=TIPS)).to_be_visible()


def comparing(page: Page) -> None:
    page.goto(f"{URL}culture?name=Japanese")
    page.get_by_label("Another culture").fill("Mexicans")
    page.get_by_role("button", name="Compare").click()
    for _ in range(2):
        expect(page.locator("h1")).to_have_text("Japan and Mexico")
        expect(page.locator(".compared td")).to_contain_text([NO_TIPS, "a tenth of the bill"])
        page.reload()
    page.locator(".compared").get_by_role("link", name="tipping", exact=True).click()
    expect(page.locator(".cards h3")).to_have_text(["Japan", "Mexico"])


def reviewing(page: Page) -> None:
    page.goto(f"{URL}review")
    review_as(page, "Reviewer A")
    claim, last = page.locator("h1"), page.locator("#last")
    for key, deed, following in [("a", "accepted", TIPS), ("r", "rejected", "They are all lazy about tea.")]:
        page.keyboard.press(key)
        expect(last).to_contain_text(f"You {deed}")
        expect(claim).to_have_text(following)
    page.keyboard.press("s")
    expect(page.locator("#waiting")).to_contain_text("1 skipped")
    shown = claim.inner_text()
    page.reload()
    expect(claim).to_have_text(shown)
    page.keyboard.press("u")
    expect(claim).to_have_text(TIPS)

    page.keyboard.press("e")
    page.keyboard.press("Enter")
    expect(page.locator("#reword [role=alert]")).to_contain_text("same as the old")
    page.keyboard.type(" A few, rarely.\n")
    expect(last).to_contain_text("You reworded")
    page.keyboard.press("b")
    expect(claim).to_have_text("They are all lazy about tea.")
    page.keyboard.press("n")
    page.keyboard.type("a draft")
    page.keyboard.press("Escape")
    # The F key of an Arabic keyboard.
    page.dispatch_event("body", "keydown", {"key": "ب", "code": "KeyF", "bubbles": True})
    expect(last).to_contain_text("You flagged")
    page.goto(f"{URL}verdicts")
    expect(page.locator("#verdicts .badge")).to_have_text(["flag", "reword", "undo", "reject", "accept"])
    expect(page.locator("#verdicts blockquote")).to_have_text(f"{TIPS} A few, rarely.")


def a_verdict_that_fails_says_so(page: Page) -> None:
    page.route("**/verdicts", lambda route: route.fulfill(status=502, body=""), times=1)
    page.goto(f"{URL}review?queue=sample")
    review_as(page, "Reviewer B")
    page.keyboard.press("a")
    expect(page.locator(".controls [role=alert]")).to_contain_text("502")
    page.keyboard.press("a")
    expect(page.locator("#last")).to_contain_text("You accepted")
    page.goto(URL)
    expect(page.locator("#review")).to_contain_text("from 1 sampled claim")


def deeds_of(page: Page, reviewer: str) -> list[str]:
    verdicts = page.request.get(f"{URL}api/verdicts").json()["verdicts"]["items"]
    return [verdict["action"] for verdict in reversed(verdicts) if verdict["reviewer"] == reviewer]


def a_second_click_judges_no_second_claim(page: Page) -> None:
    page.goto(f"{URL}review?queue=sample")
    review_as(page, "Reviewer D")
    accept = page.get_by_role("button", name="Accept")
    # The second of two taps, which comes as the next claim appears.
    page.evaluate(
        """() => new MutationObserver(() => {
            const box = document.querySelector("[value=accept]").getBoundingClientRect();
            document.elementFromPoint(box.x + 5, box.y + 5).click();
        }).observe(document.querySelector("main"), {childList: true})"""
    )
    accept.click()
    expect(page.locator("#last")).to_contain_text("You accepted")
    # A slow double click, which comes once the button hears again.
    accept.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
    assert deeds_of(page, "Reviewer D") == ["accept"]


def typing_during_a_slow_save_gives_no_verdict(page: Page) -> None:
    page.goto(f"{URL}review?queue=sample")
    review_as(page, "Reviewer E")
    held: list[Route] = []

    def during_a_save(before: str, after: str) -> None:
        page.route("**/verdicts", lambda route: held.append(route), times=1)
        page.keyboard.type(before)
        while not held:
            page.wait_for_timeout(20)
        with page.expect_response(re.compile("/review")):
            held.pop().continue_()
        page.wait_for_timeout(300)
        page.keyboard.type(after)

    first = page.locator("h1").inner_text()
    during_a_save("anrare ", "after a feast\n")
    expect(page.locator("#last")).to_contain_text(f"You left a note on {first}")
    during_a_save("nOne line.\nA sec", "ond, far apart")
    expect(page.locator("#keys-off")).to_be_visible()
    assert deeds_of(page, "Reviewer E") == ["accept", "note", "note"]
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.locator("#last")).to_contain_text("You accepted")
    page.goto(f"{URL}verdicts")
    expect(page.locator("#verdicts")).to_contain_text("rare after a feast")


def markup_stays_text(page: Page) -> None:
    def shows_it() -> None:
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img, main b")).to_have_count(0)

    page.goto(f"{URL}search")
    page.get_by_label("What to search for").fill(f"Markup {MARKUP}")
    page.keyboard.press("Enter")
    expect(page).to_have_title(f"Markup {MARKUP} · Folkways")
    expect(page.get_by_label("What to search for")).to_have_value(f"Markup {MARKUP}")
    page.goto(f"{URL}search")
    shows_it()
    page.get_by_role("link", name="Markup").click()
    review_as(page, MARKUP)
    page.keyboard.press("n")
    page.keyboard.type(f"Note {MARKUP}\n")
    for _ in range(2):
        expect(page.locator("#verdicts blockquote")).to_have_text(f"Note {MARKUP}")
        expect(page.locator("#verdicts strong")).to_have_text(MARKUP)
        expect(page.locator("#reword textarea")).to_have_value(f"Markup {MARKUP}")
        shows_it()
        page.reload()
    linked = [str(link.get_attribute("href"))[1:] for link in page.locator(".about a").all()]
    for path in [*linked, "cultures", "concepts", "verdicts"]:
        page.goto(URL + path)
        shows_it()


def the_overview_is_live(page: Page) -> None:
    page.goto(URL)
    raw = page.locator(".tile", has_text="Raw assertions").locator(".figure")
    before = int(raw.inner_text())
    subprocess.run([BINARY, "import", "more.jsonl"], check=True, capture_output=True)
    expect(raw).to_have_text(str(before + 1))
    expect(page.locator("#latest")).to_contain_text("Kites are flown in spring.")


def the_printed_link_signs_in(page: Page) -> None:
    page.goto(LOCKED_LINK.replace("/#", "/concepts#"))
    expect(page.locator("h1")).to_have_text("Concepts")
    expect(page).to_have_url(re.compile(r"/concepts$"))


def no_page_is_wider_than_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 700})
    for path in [
        "",
        "search?min_freq=1",
        "cultures",
        "culture?name=Asia",
        "compare?a=Japan&b=Mexico",
        "review",
        "reply?id=1",
        "recipe",
    ]:
        page.goto(URL + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def review_needs_no_script(page: Page) -> None:
    page.goto(f"{URL}review?culture=China")
    review_as(page, "Reviewer C")
    page.get_by_role("button", name="Note").click()
    page.get_by_label("Your note").fill("没错")
    page.locator("#note").get_by_role("button", name="Save").click()
    expect(page.locator("#verdicts blockquote")).to_have_text("没错")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Nothing more to review")).to_be_visible()


def main() -> None:
    run_all(
        [
            searching,
            comparing,
            reviewing,
            a_verdict_that_fails_says_so,
            markup_stays_text,
            the_overview_is_live,
            the_printed_link_signs_in,
            no_page_is_wider_than_a_phone,
            review_needs_no_script,
            a_second_click_judges_no_second_claim,
            typing_during_a_slow_save_gives_no_verdict,
        ],
        without_script=[review_needs_no_script],
    )


main()
