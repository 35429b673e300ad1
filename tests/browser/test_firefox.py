"""Playwright drives only its own build of Firefox, so here a page does the driving and reports."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest

FIREFOX = shutil.which(os.environ.get("FIREFOX", "firefox")) or shutil.which("firefox-esr")
OFFLINE = """
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
"""

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(not FIREFOX, reason="put firefox on PATH, or name it in FIREFOX"),
]


def test_equations_the_explorer_and_search_work_in_firefox(site, server, address, tmp_path):
    shutil.copy(Path(__file__).with_name("firefox.html"), site.parent.parent)
    (tmp_path / "user.js").write_text(OFFLINE)
    page = urljoin(address, "/firefox.html")
    command = [FIREFOX, "--headless", "--no-remote", "--profile", tmp_path, page]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}) as firefox:
        try:
            seen = json.loads(server.posted.get(timeout=120))
        finally:
            firefox.terminate()
    assert "failure" not in seen, seen["failure"]
    assert min(seen["equations"]) > 100 and seen["errors"] == []
    assert seen["opening"] != seen["recorded"] == seen["recovered"] != []  # no noise at t = 0
    assert seen["results"][0] == f"{address}book/install.html"
