"""Where a figure's panels go: of the ways to tile the page, the one that distorts them least."""

from collections.abc import Iterator, Sequence
from math import ceil, log

from gdviz.plots.geometry import Rect

GAP = 12  # between panels side by side
COST_OF_A_HOLE = 0.6  # what an empty cell of a grid counts for, in the units of `_misfit`


def _misfit(place: Rect, shape: float) -> float:
    """How far a place is from the wanted aspect ratio, as a squared logarithm."""
    return log(max(place.width, 1) / max(place.height, 1) / shape) ** 2


def side_by_side(area: Rect, count: int) -> list[Rect]:
    width = (area.width - GAP * (count - 1)) / count
    return [Rect(area.left + i * (width + GAP), area.top, width, area.height) for i in range(count)]


def stacked(area: Rect, count: int) -> list[Rect]:
    height = area.height / count
    return [Rect(area.left, area.top + i * height, area.width, height) for i in range(count)]


def _tilings(area: Rect, count: int) -> Iterator[list[Rect]]:
    """Yield ways to fill the area with so many panels, each in reading order."""
    if count == 3:  # one has a whole side
        left, right = side_by_side(area, 2)
        yield [left, *stacked(right, 2)]
        yield [*stacked(left, 2), right]
    for rows in range(1, count + 1):
        each, extra = divmod(count, rows)
        lengths = [each + 1 if row < extra else each for row in range(rows)]
        for order in (lengths, lengths[::-1]):
            bands = zip(stacked(area, rows), order, strict=True)
            yield [place for band, length in bands for place in side_by_side(band, length)]


def places(shapes: Sequence[float], area: Rect) -> list[Rect]:
    """The place of each plot, in the tiling that suits their widths over heights best."""
    return min(
        _tilings(area, len(shapes)), key=lambda tiling: round(sum(map(_misfit, tiling, shapes)), 9)
    )


def grid(area: Rect, count: int, columns: int, left: float = 0, bottom: float = 0) -> list[Rect]:
    """Places for so many panels, all of one whole size so that shared axes have one scale.

    The first column is wider by `left`, and the last row taller by `bottom`, to label those axes.
    """
    rows, area = ceil(count / columns), area.rounded()
    width = (area.width - left - GAP * (columns - 1)) // columns
    height = (area.height - bottom) // rows
    places = []
    for row, column in (divmod(index, columns) for index in range(count)):
        x, y = area.left + left + column * (width + GAP), area.top + row * height
        more = -left if column == 0 else 0, 0, 0, bottom if row == rows - 1 else 0
        places.append(Rect(x, y, width, height).adjusted(*more))
    return places


def best_columns(area: Rect, count: int, shape: float) -> int:
    """The number of columns that gives panels of about this shape, and few empty cells."""

    def cost(columns: int) -> float:
        holes = -count % columns
        return _misfit(grid(area, count, columns)[0], shape) + COST_OF_A_HOLE * holes

    return min(range(1, count + 1), key=cost)
