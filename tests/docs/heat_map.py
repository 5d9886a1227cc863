"""Draws the manual's heat map: the one in the page that `mxref check --html` writes.

usage: heat_map.py MXREF [--check]

The cells and their colours are mxref's; only the labels around them are added. With --check,
nothing is written, and the script fails if docs/images/heat-map.svg is out of date.
"""

import colorsys
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PICTURE = SOURCE / "docs/images/heat-map.svg"
COMMAND = "check norm.mlir -i x.npy -i residual.npy -i weight.npy --actual faulty.npy --html"
CELL = re.compile(r'<rect x="(\d+)" y="(\d+)" width="1" height="1" fill="([^"]*)"')
COLOUR = re.compile(r"hsl\([^)]*\)|#\w+")
KEY = re.compile(r'class="key" style="background:([^"]*)"></span>([^<]*)')


def report(mxref):
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        command = [Path(mxref).resolve(), *COMMAND.split(), page]
        subprocess.run(
            command, cwd=SOURCE / "examples/rmsnorm", stdout=subprocess.DEVNULL, check=False
        )
        return page.read_text()


def as_hex(colour):
    """The form that every SVG viewer knows."""
    if colour.startswith("#"):
        return colour
    hue, saturation, lightness = map(int, re.findall(r"\d+", colour))
    parts = colorsys.hls_to_rgb(hue / 360, lightness / 100, saturation / 100)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)


def picture(page):
    box = re.search(r'aria-label="Error heat map" viewBox="([^"]*)"', page)[1]
    last_column = re.search(r"<span>(column \d+)</span>", page)[1]
    last_row = re.search(r'</svg><div class="small">(row \d+)', page)[1]
    shades = {}
    for x, y, colour in CELL.findall(page):
        shades.setdefault(as_hex(colour), []).append(f"M{x} {y}h1v1h-1z")
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="250" '
        'font-family="DejaVu Sans,Verdana,sans-serif" font-size="12" fill="#57606a">',
        '<rect width="720" height="250" fill="#fff"/>',
        '<text x="64" y="18">column 0</text>',
        f'<text x="704" y="18" text-anchor="end">{last_column}</text>',
        '<text x="56" y="37" text-anchor="end">row 0</text>',
        f'<text x="56" y="210" text-anchor="end">{last_row}</text>',
        '<rect x="64" y="26" width="640" height="186" fill="#f6f8fa" stroke="#d0d7de"/>',
        f'<svg x="64" y="26" width="640" height="186" viewBox="{box}" '
        'preserveAspectRatio="none" shape-rendering="crispEdges">',
        *(f'<path fill="{fill}" d="{"".join(cells)}"/>' for fill, cells in shades.items()),
        "</svg>",
    ]
    for number, (background, meaning) in enumerate(KEY.findall(page)):
        x = 64 + 160 * number
        ends = COLOUR.findall(background)
        for left, colour in ((x, ends[0]), (x + 13, ends[-1])):
            lines.append(f'<path d="M{left} 226h13v12h-13z" fill="{as_hex(colour)}"/>')
        lines.append(f'<path d="M{x} 226h26v12h-26z" fill="none" stroke="#d0d7de"/>')
        lines.append(f'<text x="{x + 32}" y="236">{meaning}</text>')
    return "\n".join([*lines, "</svg>", ""])


def main():
    drawn = picture(report(sys.argv[1]))
    if "--check" not in sys.argv:
        PICTURE.write_text(drawn)
    elif PICTURE.read_text() != drawn:
        sys.exit("The heat map is out of date. Run: python3 tests/docs/heat_map.py build/bin/mxref")


if __name__ == "__main__":
    main()
