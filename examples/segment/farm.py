"""Learns classes from rectangles of one image, and farms a folder of images through an agent's `segment` servers.

It needs armi_client and Pillow. The rectangles are a JSON file such as {"trees": [[left, top, right, bottom]], ...}.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import armi_client
import numpy as np
from PIL import Image

THUMBNAIL = 256


def read(path: Path) -> Any:
    return np.asarray(Image.open(path).convert("RGB"))


def learn(image: Any, rectangles: dict[str, list[list[int]]]) -> list[dict[str, Any]]:
    classes = []
    for name, boxes in rectangles.items():
        pixels = np.concatenate([image[top:bottom, left:right].reshape(-1, 3) for left, top, right, bottom in boxes])
        if len(pixels) < 2:
            raise SystemExit(f"the rectangles of {name!r} have fewer than two pixels of the sample")
        mean = pixels.mean(axis=0)
        # 1/12 is the variance of rounding to whole numbers. It keeps a flat or grey patch from being singular.
        covariance = np.cov(pixels.T) + np.eye(3) / 12
        prior = 1 / len(rectangles)
        classes.append(
            {"name": name, "colour": mean.astype(int), "mean": mean, "covariance": covariance, "prior": prior}
        )
    return classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("connection", "sample", "rectangles", "folder", "output"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    classes = learn(read(options.sample), json.loads(options.rectangles.read_bytes()))
    paths = sorted(path for path in options.folder.iterdir() if path.suffix.lower() == ".png")
    if not paths:
        parser.error(f"{options.folder} has no PNG")
    options.output.mkdir(parents=True, exist_ok=True)
    if options.output.samefile(options.folder):
        parser.error("the output would overwrite the images")

    sheet = Image.new("RGB", (2 * THUMBNAIL, THUMBNAIL * min(len(paths), 4)))
    with armi_client.connect(options.connection) as job:
        results = job.farm("segment", ({"image": read(path)} for path in paths), classes=classes)
        for row, (path, (_labels, coloured)) in enumerate(zip(paths, results, strict=True)):
            Image.fromarray(coloured).save(options.output / path.name)
            for column, image in enumerate([read(path), coloured] if row < 4 else []):
                sheet.paste(
                    Image.fromarray(image).resize((THUMBNAIL, THUMBNAIL)), (column * THUMBNAIL, row * THUMBNAIL)
                )
    print(f"{len(paths)} images are in {options.output}")
    sheet.show()


if __name__ == "__main__":
    main()
