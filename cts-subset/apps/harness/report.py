"""Turns the kernels' timings into Markdown and a chart, and puts results into the manual."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from xml.sax.saxutils import escape

from .kernels import BASIC, Timing
from .table import table


@dataclass(frozen=True)
class Row:
    """A kernel's timings: with each setting of the driver under test, and on each peer."""

    name: str
    own: Sequence[Timing]
    peers: Sequence[Timing]

    def speedups(self) -> list[float]:
        """Over the fastest peer, for each setting; none if there is no peer."""
        fastest = sorted(peer.steady for peer in self.peers)[:1]
        return [peer / own.steady for peer in fastest for own in self.own]

    def is_first(self) -> bool:
        return all(self.own[0].first < peer.first for peer in self.peers)


def groups(rows: Sequence[Row]) -> dict[str, list[Row]]:
    basic = [row for row in rows if row.name in BASIC]
    further = [row for row in rows if row.name not in BASIC]
    return {name: rows for name, rows in (("Basic", basic), ("Further", further)) if rows}


def summary(rows: Sequence[Row], own: Sequence[str]) -> str:
    lines = []
    for group, members in groups(rows).items():
        for column, label in enumerate(own):
            ratios = {row.name: row.speedups()[column] for row in members}
            worst = min(ratios, key=lambda name: ratios[name])
            mean = f"{geometric_mean(ratios.values()):.2f}"
            lines.append(
                [f"{group} ({len(members)})", label, mean, f"{ratios[worst]:.2f} (`{worst}`)"]
            )
    late = [f"`{row.name}`" for row in rows if not row.is_first()]
    share = f"{len(rows) - len(late)} of {len(rows)}"
    return (
        table(["Kernels", "Driver", "Geometric mean of the speed-up", "Worst row"], lines)
        + f"\n\nThe first result comes before every peer's on {share} rows"
        + (f"; not on {', '.join(late)}." if late else ".")
    )


def kernel_tables(rows: Sequence[Row], own: Sequence[str], peers: Sequence[str]) -> str:
    ratios = [f"Speed-up, {label}" for label in own] if peers else []
    tables = [summary(rows, own)] if peers and rows else []
    for group, members in groups(rows).items():
        cells = [
            [f"`{row.name}`", *row.own, *row.peers, *(f"{x:.1f}" for x in row.speedups())]
            for row in members
        ]
        tables.append(table([f"{group} kernel", *own, *peers, *ratios], cells))
    return "\n\n".join(tables)


def chart(rows: Sequence[Row], own: Sequence[str]) -> str:
    """Speed-ups on a logarithmic axis: a bar for the first setting, and a dot for any other."""
    left, width, line = 140, 560, 20
    powers = [math.log2(x) for row in rows for x in row.speedups()]
    lowest, highest = math.floor(min(0, *powers)), math.ceil(max(1, *powers))

    def place(ratio: float) -> float:
        return round(left + width * (math.log2(ratio) - lowest) / (highest - lowest), 1)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    shapes, y = [], 2 * line
    for group, members in groups(rows).items():
        shapes.append(text(8, y + 14, f"{group} kernels", 'font-weight="bold"'))
        for row in sorted(members, key=lambda row: -row.speedups()[0]):
            y += line
            ratio, *others = row.speedups()
            start, end = sorted((place(1), place(ratio)))
            size = f'width="{end - start:.1f}" height="14"'
            colour = "#3b82c4" if ratio >= 1 else "#d1495b"
            shapes.append(text(left - 8, y + 14, row.name, 'text-anchor="end"'))
            shapes.append(f'<rect x="{start}" y="{y + 3}" {size} fill="{colour}"/>')
            shapes += [f'<circle cx="{place(other)}" cy="{y + 10}" r="3.5"/>' for other in others]
            shapes.append(text(max(end, *map(place, row.speedups())) + 7, y + 14, f"{ratio:.1f}"))
        y += 3 * line // 2
    key = "; ".join(f"{mark}: {label}" for mark, label in zip(("bars", "dots"), own, strict=False))
    axes = [text(left, line, f"Speed-up over the fastest peer ({key})")]
    for ratio in (2.0**power for power in range(lowest, highest + 1)):
        colour = "#444" if ratio == 1 else "#ddd"
        axes.append(f'<path d="M{place(ratio)} {2 * line}V{y}" stroke="{colour}"/>')
        axes.append(text(place(ratio), y + 14, f"{ratio:g}", 'text-anchor="middle"'))
    frame = f'viewBox="0 0 {left + width + 50} {y + line}" font-family="sans-serif" font-size="12"'
    head = [f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>']
    head.append('<rect width="100%" height="100%" fill="white"/>')
    return "\n".join([*head, *axes, *shapes, "</svg>\n"])


def with_results(page: str, name: str, results: str) -> str:
    """Replaces what stands between `<!-- NAME -->` and the next `<!-- end -->`."""
    match = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
    if match is None:
        raise ValueError(f"the page has no place for {name}")
    return f"{page[: match.start(1)]}\n{results}\n\n{page[match.end(1) :]}"


def figure_table(columns: Sequence[tuple[str, Mapping[str, float]]]) -> str:
    """A row for each measure that any column has."""
    measures = dict.fromkeys(measure for _, figures in columns for measure in figures)
    rows = [
        [measure, *(f"{it[measure]:.4g}" if measure in it else "" for _, it in columns)]
        for measure in measures
    ]
    return table(["Measure", *(label for label, _ in columns)], rows)
