"""The geometry of a line chart. The report's template draws it as SVG."""

import math

from msgspec import Struct

Point = tuple[float, float]

WIDTH, HEIGHT = 400, 250
LEFT, RIGHT, TOP, BOTTOM = 48, 382, 14, 206  # the edges of the plot; labels take the rest


class Axis(Struct):
    """Runs from its first tick to its last."""

    title: str
    ticks: list[float]
    format: str = "g"

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def label(self, value: float) -> str:
        return format(value, self.format)


class Chart(Struct):
    title: str
    x_axis: Axis
    y_axis: Axis
    lines: dict[str, list[Point]]
    threshold: Point | None = None

    def x(self, value: float) -> float:
        return round(LEFT + self.x_axis.share(value) * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - self.y_axis.share(value) * (BOTTOM - TOP), 1)


def round_ticks(low: float, high: float, finest: float) -> list[float]:
    """Two to seven round numbers that span `low` to `high`, at least `finest` apart."""
    least = max((high - low) / 5, finest)
    power = 10 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return [step * index for index in range(first, max(last, first + 1) + 1)]


def accuracy_chart(title: str, x_axis: Axis, lines: dict[str, list[Point]], threshold: Point | None = None) -> Chart:
    """A chart of fractions, its y axis fitted to them in whole percents and never past 100."""
    values = [y for points in lines.values() for _, y in points]
    ticks = round_ticks(min(*values, 0.95), max(values), finest=0.01)
    return Chart(title, x_axis, Axis("accuracy", ticks, ".0%"), lines, threshold)
