"""Small SVG charts for the lessons.

Each has its own background, so it reads on a light or dark page, and is narrow enough for a phone.
"""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle

from shelf.workbook.output import Output, escaped

WIDTH, MARGIN, ROW, LETTER = 440, 16, 38, 7.5  # pixels; LETTER is a generous width for one character
COLUMNS = int((WIDTH - 2 * MARGIN) / LETTER)
INK, FAINT, GRID, PAPER = "#1f2328", "#59636e", "#d8dee4", "#ffffff"
# Colours that colour-blind readers can tell apart. Words always say the same as the colour.
BLUE, SKY, ORANGE, GREEN, PINK, GREY = "#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7", "#8c959f"
OUTCOME_COLOURS = {
    **dict.fromkeys(["up", "ok", "ready", "connected", "done"], BLUE),
    **dict.fromkeys(["connecting", "reconnecting", "waiting", "cancelled", "stopped", "disabled"], GREY),
}

NUMBER = "{:,.10g}"


@dataclass
class Bar:
    label: str
    start: float
    end: float
    colour: str = SKY
    interval: tuple[float, float] | None = None


def timeline(spans: Iterable[tuple[str, float, float, str]], *, title: str = "") -> Output:
    """Servers connecting. A span is (name, start, end, outcome), in seconds on any one clock.

    An outcome that starts with "up" or "ok" is blue, "waiting" or "cancelled" grey, and any other orange.
    """
    spans = list(spans)
    zero = min((start for _, start, _, _ in spans), default=0)
    bars = []
    for name, start, end, outcome in spans:
        first_word = str(outcome).lower().partition(" ")[0].rstrip(":,")
        colour = OUTCOME_COLOURS.get(first_word, ORANGE)
        bars.append(Bar(f"{name}: {outcome}", start - zero, end - zero, colour))
    return _bars(title, bars, "{:g} s", timed=True)


def bar_chart(
    values: Mapping[str, float],
    *,
    intervals: Mapping[str, tuple[float, float]] | None = None,
    title: str = "",
    format: str = NUMBER,
) -> Output:
    """A bar for each name, with a whisker where it has an interval. For rates, use `format="{:.0%}"`."""
    bars = []
    for name, value in values.items():
        label = f"{name}: {format.format(value)}"
        if interval := (intervals or {}).get(name):
            label += f" ({format.format(interval[0])} to {format.format(interval[1])})"
        bars.append(Bar(label, 0, value, interval=interval))
    return _bars(title, bars, format, timed=False)


def line_chart(
    series: Mapping[str, Mapping[float, float]], *, title: str = "", x_label: str = "", y_label: str = ""
) -> Output:
    """A line for each name, through its points: {x: y}."""
    lines = {name: sorted(points.items()) for name, points in series.items()}
    x_ticks = _ticks([x for points in lines.values() for x, _ in points])
    y_ticks = _ticks([y for points in lines.values() for _, y in points])
    top = _top(title) + 24
    bottom = top + 180
    left = MARGIN + _width(map(NUMBER.format, y_ticks))
    right = WIDTH - MARGIN - _width([NUMBER.format(x_ticks[-1])]) / 2
    across, up = _scale(x_ticks, left, right), _scale(y_ticks, bottom, top)

    shapes = [_text(MARGIN, top - 20, y_label, FAINT)]
    shapes.append(_text((left + right) / 2, bottom + 36, x_label, FAINT, "middle"))
    shapes += [_text(across(tick), bottom + 16, NUMBER.format(tick), FAINT, "middle") for tick in x_ticks]
    for tick in y_ticks:
        shapes.append(_line([(left, up(tick)), (right, up(tick))], GRID))
        shapes.append(_text(left - 8, up(tick), NUMBER.format(tick), FAINT, "end"))
    text = [f"{y_label} by {x_label}"] if x_label and y_label else []
    styles = zip(cycle([BLUE, ORANGE, GREEN, PINK, GREY]), cycle(["none", "7 4", "2 3"]))
    for row, ((name, points), (colour, dashes)) in enumerate(zip(lines.items(), styles, strict=False)):
        placed, key = [(across(x), up(y)) for x, y in points], bottom + 58 + row * 20
        shapes.append(_line(placed, colour, 2, dashes))
        shapes += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in placed]
        shapes.append(_line([(MARGIN, key), (MARGIN + 20, key)], colour, 2, dashes))
        shapes.append(_text(MARGIN + 26, key, name))
        text.append(f"{name}: " + "; ".join(f"{NUMBER.format(y)} at {NUMBER.format(x)}" for x, y in points))
    return _picture(title, text, shapes, bottom + 56 + 20 * len(lines), timed=False)


def _bars(title: str, bars: list[Bar], format: str, *, timed: bool) -> Output:
    ticks = _ticks([value for bar in bars for value in (bar.start, bar.end, *(bar.interval or ()))])
    top = _top(title)
    bottom = top + ROW * len(bars)
    inset = MARGIN + _width(map(format.format, ticks)) / 2  # a tick's label is centred on it
    across = _scale(ticks, inset, WIDTH - inset)

    shapes = []
    for tick in ticks:
        shapes.append(_line([(across(tick), top), (across(tick), bottom)], GRID))
        shapes.append(_text(across(tick), bottom + 12, format.format(tick), FAINT, "middle"))
    for row, bar in enumerate(bars):
        y = top + ROW * row + 26
        start, end = sorted([across(bar.start), across(bar.end)])
        shapes.append(_line([(start, y), (max(end, start + 2), y)], bar.colour, 14))
        if bar.interval:
            low, high = map(across, bar.interval)
            whisker = [(low, y - 5), (low, y + 5), (low, y), (high, y), (high, y - 5), (high, y + 5)]
            shapes.append(_line(whisker, INK, 1.5))
        shapes.append(_text(across(ticks[0]) + 4, y - 17, bar.label))
    return _picture(title, [bar.label for bar in bars], shapes, bottom + 32, timed=timed)


def _ticks(values: list[float]) -> list[float]:
    """A few round numbers that span the values and zero."""
    if not all(map(math.isfinite, values)):
        raise ValueError("A chart can show only finite numbers.")
    low, high = min([0, *values]), max([0, *values])
    if high - low < 1e-9:
        high = 1
    rough = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [round(n * step, 12) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _scale(ticks: list[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _top(title: str) -> int:
    return MARGIN + 20 * len(textwrap.wrap(title, COLUMNS)) + (6 if title else 0)


def _short(label: str) -> str:
    return label if len(label) <= COLUMNS else label[: COLUMNS - 1] + "…"


def _width(labels: Iterable[str]) -> float:
    return 8 + LETTER * max(len(_short(label)) for label in labels)


def _text(x: float, y: float, label: object, colour: str = INK, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escaped(_short(str(label)))}</text>'


def _line(points: Iterable[tuple[float, float]], colour: str, width: float = 1, dashes: str = "none") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    stroke = f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
    return f'<polyline points="{path}" fill="none" {stroke}/>'


def _picture(title: str, lines: list[str], shapes: list[str], height: float, *, timed: bool) -> Output:
    text = "\n".join(filter(None, [title, *lines])) or "(none)"
    heading = textwrap.wrap(title, COLUMNS)
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="13">',
        f"<desc>{escaped(text)}</desc>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"'
        f' fill="{PAPER}" stroke="{GRID}"/>',
        '<g font-weight="bold">',
        *(_text(MARGIN, MARGIN + 7 + 20 * row, line) for row, line in enumerate(heading)),
        "</g>",
        *shapes,
        "</svg>",
    ]
    return Output(text, "image/svg+xml", "\n".join(svg), timed)
