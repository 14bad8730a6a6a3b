"""Runs the commands and the programs in docs/serving.md."""

import os
import re
import subprocess
from pathlib import Path

from conftest import PROGRAMS

PAGE = (Path(__file__).parents[3] / "docs/serving.md").read_text()


def blocks(section, language):
    text = PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0]
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return "".join(found)


def test_the_curl_commands_work(server, root, tmp_path):
    (tmp_path / "server.json").write_bytes(server.file.read_bytes())
    (root / "trips.csv").write_text("town,km\nBath,3\nYork,20\nBath,12\nBath,30\n")
    script = blocks("Calling with curl", "sh")
    done = subprocess.run(["bash", "-euc", script], cwd=tmp_path, capture_output=True, timeout=60, check=True)
    assert b'"failed"' not in done.stdout
    assert sorted((root / "totals.csv").read_text().split()) == ["Bath,42", "York,20", "town,total"]


def test_the_first_program_works(monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")
    names = {}
    exec(blocks("Calling from Python", "python"), names)  # noqa: S102
    assert names["ordered"].tolist() == [1, 2, 3] and names["error"] < 1e-8
