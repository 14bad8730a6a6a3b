"""Runs the commands and the programs on serving in the manual."""

import os
import re
import subprocess
from pathlib import Path

from conftest import PROGRAMS

DOCS = Path(__file__).parents[3] / "docs"
TRIPS = "town,km\nBath,3\nYork,20\nBath,12\nBath,30\n"


def blocks(page, section, language):
    text = (DOCS / page).read_text().split(f"\n## {section}\n")[1].split("\n## ")[0]
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return "".join(found)


def test_the_curl_commands_work(server, root, tmp_path):
    (tmp_path / "server.json").write_bytes(server.file.read_bytes())
    (root / "trips.csv").write_text(TRIPS)
    script = blocks("serving.md", "Calling with curl", "sh")
    done = subprocess.run(["bash", "-euc", script], cwd=tmp_path, capture_output=True, timeout=60, check=True)
    assert b'"failed"' not in done.stdout
    assert sorted((root / "totals.csv").read_text().split()) == ["Bath,42", "York,20", "town,total"]


def test_the_python_programs_work(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips.csv").write_text(TRIPS)
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for section in ["Call a problem", "Work with tables"]:
        exec(blocks("how-to/call-from-python.md", section, "python"), names)  # noqa: S102
    assert names["ordered"].tolist() == [1, 2, 3] and names["error"] < 1e-8
    assert sorted(names["totals"].values.tolist()) == [["Bath", 42], ["York", 20]]
