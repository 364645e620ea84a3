"""Uses the explorer in headless Chromium, as a reviewer would. tests/e2e/explorer.rs starts the server."""

import re
import sys
from urllib.parse import urljoin

from browser_harness import review_as, run_all
from playwright.sync_api import Locator, Page, expect

URL = sys.argv[1]
SHOES = "Shoes come off at the door of a home."
SLIPPERS = "Hosts lend slippers to their guests."
FOOTWEAR = "Nobody wears outdoor footwear inside a house."
CRAWLED = "Mint tea is poured from a height for guests."
PHONE = 360, 700


def open_claim(page: Page, sentence: str) -> None:
    page.goto(f"{URL}search")
    page.get_by_role("link", name=sentence).first.click()
    expect(page.locator("h1")).to_have_text(sentence)


def first_number(part: Locator) -> int:
    found = re.search(r"\d+", part.inner_text())
    assert found, part.inner_text()
    return int(found[0])


def a_claim_shows_all_that_is_known_of_it(page: Page) -> None:
    open_claim(page, SHOES)
    expect(page.locator(".about a")).to_have_text(["Japan", "shoes", "hosting"])
    for words in ["Confidence", "Home life", "strength", "taboo", "notes.md", "Visitors leave their shoes"]:
        expect(page.locator("main")).to_contain_text(words)
    page.locator(".about").get_by_role("link", name="hosting").click()
    page.get_by_role("link", name=SHOES).click()
    page.goto(page.url.replace("claim?id=", "review?show="))
    expect(page.locator("#details")).to_contain_text("taboo")
    page.goto(URL)
    page.get_by_role("link", name="How it was made").click()
    expect(page.locator("pre").first).to_contain_text('model = "stand-in"')


def counts_agree_with_their_lists(page: Page) -> None:
    counted: list[tuple[str, int]] = []
    for path in [
        "",
        "cultures?wider=true",
        "concepts",
        "culture?name=Japan",
        "culture?name=Asia",
        "compare?a=Japan&b=Mexico",
    ]:
        page.goto(URL + path)
        for selector, figure in [
            (".tile:has(a), a.tile", ".figure"),
            (".bars tr:has(a)", "td >> nth=-1"),
            (".directory a, .chips a", ".count"),
            (".heading p:has(a[href*=scope])", "a"),
        ]:
            for part in page.locator(selector).all():
                address = part.get_attribute("href") or part.locator("a").first.get_attribute("href") or ""
                if "/review" not in address:
                    counted.append((address, first_number(part.locator(figure))))
    assert len(counted) > 60, counted
    for address, count in dict.fromkeys(counted):
        page.goto(urljoin(URL, address))
        listed = page.locator("#hits > li, .directory > li, .sided .entries > li, .excerpt > li").count()
        assert listed == count, (address, count, listed)


def an_unknown_culture_in_review_says_so(page: Page) -> None:
    page.goto(f"{URL}review?culture=Japn")
    expect(page.get_by_role("alert")).to_contain_text("no claim about a culture called “Japn”")
    expect(page.get_by_text("Nothing more to review")).to_have_count(0)
    expect(page.get_by_label("Culture", exact=True)).to_have_value("Japn")


def undo_goes_to_its_claim_in_a_narrowed_queue(page: Page) -> None:
    page.goto(f"{URL}review?culture=Mexico")
    review_as(page, "Reviewer A")
    claim = page.locator("h1")
    decided = claim.inner_text()
    page.keyboard.press("a")
    expect(page.locator("#last")).to_contain_text(decided)
    page.goto(f"{URL}review?culture=Japan")
    waiting = claim.inner_text()
    page.keyboard.press("u")
    expect(claim).to_have_text(decided)
    page.keyboard.press("s")
    expect(claim).to_have_text(waiting)


def one_undo_takes_back_a_repeated_verdict(page: Page) -> None:
    open_claim(page, CRAWLED)
    review_as(page, "Reviewer B")
    for count in (1, 2):
        page.keyboard.press("r")
        expect(page.locator("#verdicts li")).to_have_count(count)
    page.keyboard.press("u")
    expect(page.locator("#last")).to_have_count(0)
    expect(page.locator(".featured")).not_to_contain_text("rejected")


def skip_passes_no_unseen_claim_in_a_shared_queue(page: Page) -> None:
    queue = page.request.get(f"{URL}api/review?limit=4").json()["waiting"]["items"]
    page.goto(f"{URL}review")
    review_as(page, "Reviewer C")
    for shown, following in zip(queue, queue[1:], strict=False):
        expect(page.locator("h1")).to_have_text(shown["assertion"])
        verdict = {"claim": shown["id"], "reviewer": "Reviewer D", "action": "accept"}
        assert page.request.post(f"{URL}api/verdicts", data=verdict).ok
        page.keyboard.press("s")
        expect(page.locator("h1")).to_have_text(following["assertion"])


def the_link_to_a_prompt_says_what_it_is_and_leads_back(page: Page) -> None:
    open_claim(page, CRAWLED)
    page.get_by_role("link", name="Read the prompt and reply").click()
    expect(page.locator("main")).to_contain_text("Concept: tea")
    page.get_by_role("link", name="Back to the claim").click()
    expect(page.locator("h1")).to_have_text(CRAWLED)


def an_unknown_parameter_is_ignored_and_a_bad_value_keeps_the_form(page: Page) -> None:
    page.goto(f"{URL}culture?name=Japan&utm_source=mail")
    expect(page.locator("h1")).to_have_text("Japan")
    page.goto(f"{URL}search?q=shoes&culture=Japan&min_correctness=90")
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 1")
    expect(page.get_by_label("What to search for")).to_have_value("shoes")
    page.get_by_label("Correctness").fill("")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("link", name=SHOES)).to_be_visible()
    page.goto(f"{URL}cultures?q=Jap&region=mars")
    expect(page.get_by_label("Name")).to_have_value("Jap")


def a_filter_that_empties_a_search_says_so(page: Page) -> None:
    page.goto(f"{URL}search?q=shoes+in+Japan&min_freq=99")
    expect(page.locator(".blank")).to_contain_text("The filters leave out")
    expect(page.locator(".blank")).not_to_contain_text("is known")


def on_a_phone_the_buttons_stay_still_and_actions_come_first(page: Page) -> None:
    page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    page.goto(f"{URL}review?queue=sample")
    review_as(page, "Reviewer E")
    places = set()
    for skipped in range(1, 11):
        boxes = [button.bounding_box() for button in page.locator(".controls :is(button, .button)").all()]
        assert len(boxes) == 7 and all(box and box["y"] + box["height"] <= PHONE[1] for box in boxes), boxes
        places.add(str(boxes))
        page.keyboard.press("s")
        expect(page.locator("#waiting")).to_contain_text(f" {skipped} skipped")
    assert len(places) == 1, places
    page.goto(f"{URL}culture?name=Japan")
    review, listed = (
        page.get_by_role("link", name="Review these").bounding_box(),
        page.locator(".entries").bounding_box(),
    )
    assert review and listed and review["y"] < listed["y"]


def claims_are_joined_and_split(page: Page) -> None:
    open_claim(page, SHOES)
    review_as(page, "Reviewer F")
    members = page.locator("#members > li")
    page.locator("#similar li", has_text=FOOTWEAR).get_by_role("button", name="Says the same").click()
    expect(members).to_have_count(3)
    members.filter(has_text=SLIPPERS).get_by_role("button", name="Take it out").click()
    expect(members).to_contain_text([SHOES, FOOTWEAR])
    expect(members).to_have_count(2)
    expect(page.locator("#last")).to_contain_text("You took a wording out of")
    page.keyboard.press("u")
    expect(members).to_have_count(3)
    page.get_by_label("Another claim's id").fill("0123456789abcdef")
    page.get_by_role("button", name="Join").click()
    expect(page.get_by_role("alert")).to_contain_text("has no claim 0123456789abcdef")


run_all(
    [
        a_claim_shows_all_that_is_known_of_it,
        counts_agree_with_their_lists,
        an_unknown_culture_in_review_says_so,
        undo_goes_to_its_claim_in_a_narrowed_queue,
        one_undo_takes_back_a_repeated_verdict,
        skip_passes_no_unseen_claim_in_a_shared_queue,
        the_link_to_a_prompt_says_what_it_is_and_leads_back,
        an_unknown_parameter_is_ignored_and_a_bad_value_keeps_the_form,
        a_filter_that_empties_a_search_says_so,
        on_a_phone_the_buttons_stay_still_and_actions_come_first,
        claims_are_joined_and_split,
    ]
)
