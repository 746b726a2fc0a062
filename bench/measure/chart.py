"""Draws the kernels' speed-ups as SVG. It has its own background, so it suits a dark page too."""

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

from .report import Row, compared, groups

#: Pixels: the names' column, the plot, each column of figures, and the height of a row.
LEFT, PLOT, COLUMN, LINE = 140, 560, 80, 20
END = 'text-anchor="end"'
BOLD = 'font-weight="bold"'
#: The name and style of the circles that stand for each setting after the first.
CIRCLES = {"dots": 'fill="black"', "rings": 'fill="none" stroke="black"'}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y + 14}" {style}>{escape(words)}</text>'


def figures(y: float, words: Sequence[str]) -> list[str]:
    return [text(LEFT + PLOT + COLUMN * n, y, word, END) for n, word in enumerate(words, 1)]


def chart(rows: Sequence[Row], own: Sequence[str]) -> str:
    """Speed-ups on a logarithmic axis: a bar for the first setting, and a circle for any other."""
    if not (rows := compared(rows)):
        return ""
    powers = [math.log2(x) for row in rows for x in row.speedups()]
    lowest = math.floor(min(0, *powers))
    highest = math.ceil(max(1, *powers))

    def place(ratio: float) -> float:
        return round(LEFT + PLOT * (math.log2(ratio) - lowest) / (highest - lowest), 1)

    def draw(row: Row, y: float) -> list[str]:
        ratio, *others = row.speedups()
        start, end = sorted((place(1), place(ratio)))
        size = f'width="{end - start:.1f}" height="14"'
        colour = "#6aa7dc" if ratio >= 1 else "#e5808d"
        return [
            text(LEFT - 10, y, row.name, END),
            f'<rect x="{start}" y="{y + 3}" {size} fill="{colour}"/>',
            *(
                f'<circle cx="{place(other)}" cy="{y + 10}" r="3.5" {style}/>'
                for other, style in zip(others, CIRCLES.values(), strict=False)
            ),
            *figures(y, [f"{x:.1f}" for x in row.speedups()]),
        ]

    shapes = figures(2 * LINE, own)
    y = 2 * LINE
    for group, members in groups(rows).items():
        shapes.append(text(8, y, f"{group} kernels", BOLD))
        for row in sorted(members, key=lambda row: -row.speedups()[0]):
            y += LINE
            shapes += draw(row, y)
        y += 3 * LINE // 2
    marks = zip(("bars", *CIRCLES), own, strict=False)
    key = "; ".join(f"{mark}: {label}" for mark, label in marks)
    axes = [text(LEFT, 6, f"Speed-up over the fastest peer, on a logarithmic scale ({key})")]
    for ratio in (2.0**power for power in range(lowest, highest + 1)):
        colour = "#444" if ratio == 1 else "#ddd"
        axes.append(f'<path d="M{place(ratio)} {2 * LINE}V{y}" stroke="{colour}"/>')
        axes.append(text(place(ratio), y, f"{ratio:g}", 'text-anchor="middle"'))
    width = LEFT + PLOT + COLUMN * len(own) + 12
    height = y + LINE + 6
    frame = (
        f'width="{width}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    )
    head = [f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>']
    head.append('<rect width="100%" height="100%" rx="6" fill="white"/>')
    return "\n".join([*head, *axes, *shapes, "</svg>\n"])
