"""Runs tests of the explorer in Chromium, each in a new profile."""

import json
from collections.abc import Callable, Sequence

from browser_launch import launch
from playwright.sync_api import Browser, Dialog, Page, expect, sync_playwright

PATIENCE_MS = 30_000
Test = Callable[[Page], None]


def review_as(page: Page, name: str) -> None:
    page.get_by_label("give your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".signature")).to_contain_text(name)
    page.wait_for_load_state()


def run(browser: Browser, test: Test, has_script: bool) -> None:
    """Also fails on a script's error, a dialog, a breach of the content policy or a request to anywhere else."""
    print(test.__name__, flush=True)
    faults: list[str] = []

    def on_dialog(dialog: Dialog) -> None:
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    with browser.new_context(java_script_enabled=has_script) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: faults.append(said.text) if "Security Policy" in said.text else None)
        page.on("request", lambda sent: None if sent.url.startswith("http://127.0.0.1:") else faults.append(sent.url))
        test(page)
    assert not faults, json.dumps(faults)


def run_all(tests: Sequence[Test], without_script: Sequence[Test] = ()) -> None:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, launch(playwright) as browser:
        for test in tests:
            run(browser, test, test not in without_script)
