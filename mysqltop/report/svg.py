"""Draw the HTML report's charts, as inline SVG."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from mysqltop.report.charts import POINTS, format_value
from mysqltop.report.html_tags import Html, tag
from mysqltop.report.types import Chart, Episode
from mysqltop.report.wording import Wording

_HEIGHT = 60


Span = tuple[float, float]
"""The Unix times at a chart's edges."""


def _extent(span: Span, episode: Episode) -> tuple[float, float]:
    """Return an episode's left edge and width, as fractions of the span."""
    start, end = span
    length = max(end - start, 1e-3)
    left = min(max((episode.start - start) / length, 0), 0.995)
    right = min(((episode.end or end) - start) / length, 1)
    return left, max(right - left, 0.005)


def _axis(words: Wording, span: Span) -> Html:
    return tag("div", [tag("span", words.time(wall)) for wall in span], class_="axis")


def draw_overview(words: Wording) -> Html:
    """Draw one row for each kind of episode on each server."""
    span = words.report.start, words.report.end
    lanes: dict[str, list[Html]] = {}
    for number, episode in words.detailed.items():
        left, width = _extent(span, episode)
        place = f"left:{left:.2%};width:{width:.2%}"
        bar = tag("a", href=f"#episode-{number}", class_=episode.severity, style=place, title=episode.title)
        lanes.setdefault(f"{episode.server} {episode.id}" if words.is_fleet else episode.id, []).append(bar)
    rows = ([tag("span", name), tag("div", bars, class_="lane")] for name, bars in lanes.items())
    return tag("div", rows, tag("span"), _axis(words, span), class_="overview")


def draw_chart(words: Wording, chart: Chart, episodes: Sequence[Episode], span: Span) -> Html:
    bands = []
    for episode in episodes:
        left, width = _extent(span, episode)
        size = {"x": round(left * POINTS, 1), "width": round(width * POINTS, 1), "height": _HEIGHT}
        bands.append(tag("rect", tag("title", episode.title), class_=episode.severity, **size))
    summary = f"mean {format_value(chart.mean, chart.unit)}, max {format_value(chart.most, chart.unit)}"
    picture = tag(
        "svg",
        bands,
        _curves(chart),
        viewBox=f"0 0 {POINTS} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=f"{chart.title}: {summary}",
    )
    return tag(
        "figure", tag("figcaption", tag("b", chart.title), tag("span", summary)), picture, _axis(words, span)
    )


def _curves(chart: Chart) -> Iterator[Html]:
    """Draw a chart's values, from zero up. Where nothing is known, nothing is drawn."""
    scale = (_HEIGHT - 4) / (chart.most or 1)
    for known, run in groupby(enumerate(chart.values), key=lambda point: point[1] is not None):
        if known:
            points = [(x, round(_HEIGHT - 1 - (value or 0) * scale, 1)) for x, value in run]
            (left, first), right = points[0], points[-1][0] + 1
            turns = (
                f"H{x}V{y}" for (x, y), (_, before) in zip(points[1:], points, strict=False) if y != before
            )
            line = f"M{left} {first}{''.join(turns)}H{right}"
            yield tag("path", d=f"{line}V{_HEIGHT}H{left}Z", class_="area")
            yield tag("path", d=line, class_="line")
