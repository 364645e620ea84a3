"""Finds Chromium, or installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Playwright

NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
APPS = [
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]


def find(playwright: Playwright) -> str | None:
    candidates = [*map(shutil.which, NAMES), *APPS, playwright.chromium.executable_path]
    return next((path for path in candidates if path and Path(path).exists()), None)


def install(playwright: Playwright) -> str:
    ways = [[[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]]
    if shutil.which("apt-get") and os.geteuid() == 0:
        apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
        ways.insert(0, [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", "chromium"]])
    for commands in ways:
        for command in commands:
            subprocess.run(command, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}, check=False)
        if path := find(playwright):
            return path
    sys.exit("Chromium was not found and could not be installed. Install it, or set CHROMIUM to its path.")


def launch(playwright: Playwright) -> Browser:
    path = os.environ.get("CHROMIUM") or find(playwright) or install(playwright)
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
