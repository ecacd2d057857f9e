"""Worked arithmetic as small tables of text."""

from dataclasses import dataclass, field

from gdviz.explain.wording import number


@dataclass(frozen=True)
class WorkedTable:
    rows: list[list[str]]
    columns: str  # a letter each: l, c or r to align; a capital for a result; m for a quiet remark
    ruled: bool = False  # the first row is a heading and the last a total
    brackets: list[tuple[int, int]] = field(default_factory=list)  # each matrix's end columns
    has_formulas_side_by_side: bool = False  # which must not read as one


def figure(value: float) -> str:
    return number(float(value), 5)


def operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 or "e" in figure(value) else figure(value)


def remark(text: str) -> WorkedTable:
    return WorkedTable([[text]], "m")
