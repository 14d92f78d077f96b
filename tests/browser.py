"""A real browser, for pages."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

BROWSER = shutil.which("google-chrome") or shutil.which("chromium")

needs_browser = pytest.mark.skipif(
    not (BROWSER or os.environ.get("COSY_TEST_BROWSER")), reason="needs chromium"
)


def reported(address, folder, *, dark=False):
    """The JSON that a script of ours has put in place of the page's body."""
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update", "no-proxy-server"]
    flags += ["virtual-time-budget=10000", f"user-data-dir={folder / 'profile'}"]
    flags += ["no-sandbox"] * (os.geteuid() == 0)
    flags += ["blink-settings=preferredColorScheme=0"] * dark
    command = [BROWSER, *(f"--{flag}" for flag in flags), address]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]))


def measured(page, script, folder, *, dark=False):
    page = re.sub("<meta http-equiv.*", "", page)  # it bars our script
    (folder / "page.html").write_text(page + script, encoding="utf-8")
    return reported((folder / "page.html").as_uri(), folder, dark=dark)
