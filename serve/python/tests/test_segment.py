import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
from conftest import PROGRAMS, until
from PIL import Image
from scipy.stats import multivariate_normal

SEGMENT = PROGRAMS / "examples/segment"
SCRIPT = Path(__file__).parents[3] / "examples/segment/farm.py"
RECTANGLES = {"trees": [[0, 0, 20, 31]], "shadow": [[20, 0, 40, 31]], "road": [[40, 0, 60, 31]]}


def scene(seed):
    random = np.random.default_rng(seed)
    means = np.repeat([[60, 110, 60], [50, 60, 70], [120, 120, 120]], [20, 20, 21], axis=0)
    noise = random.normal(0, 15, (31, 61, 3)) + random.normal(0, 20, (31, 61, 1))
    return (means + noise).clip(0, 255).astype(np.uint8)


def by_scipy(image, classes):
    scores = [np.log(it["prior"]) + multivariate_normal(it["mean"], it["covariance"]).logpdf(image) for it in classes]
    return np.array([it["colour"] for it in classes])[np.argmax(scores, axis=0)]


def test_alone_it_agrees_with_scipy(tmp_path):
    classes = runpy.run_path(SCRIPT)["learn"](scene(0), RECTANGLES)
    classes[1]["prior"] = 0.05
    classes.append(classes[0] | {"name": "tied with the first", "colour": [255, 0, 0]})
    (tmp_path / "classes.json").write_text(json.dumps(classes, default=np.ndarray.tolist))
    Image.fromarray(scene(1)).save(tmp_path / "in.png")
    flags = ["--input", "in.png", "--classes", "classes.json", "--output", "out.png"]
    subprocess.run(["mpirun", "-n", "3", SEGMENT, *flags], cwd=tmp_path, timeout=60, check=True)
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), by_scipy(scene(1), classes))
    subprocess.run([SEGMENT], timeout=60, check=True)


def test_the_script_farms_a_folder(launch, tmp_path, monkeypatch):
    (tmp_path / "images").mkdir()
    for seed in range(5):
        Image.fromarray(scene(seed)).save(tmp_path / f"images/{seed}.png")
    (tmp_path / "boxes.json").write_text(json.dumps(RECTANGLES))
    agent, shown = launch.agent(), []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["farm.py", str(agent.file), "images/0.png", "boxes.json", "images", "out"])
    monkeypatch.setattr(Image.Image, "show", lambda sheet: shown.append(sheet))
    with subprocess.Popen(["mpirun", "-n", "2", SEGMENT, "--serve", "segment.json", "--agent", agent.file]) as server:
        try:
            until((tmp_path / "segment.json").exists)
            classes = runpy.run_path(SCRIPT, run_name="__main__")["learn"](scene(0), RECTANGLES)
        finally:
            server.terminate()
    assert len(shown) == 1
    for seed in range(5):
        np.testing.assert_array_equal(Image.open(f"out/{seed}.png"), by_scipy(scene(seed), classes))
