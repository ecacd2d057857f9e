"""Worked arithmetic as small tables of text."""

from dataclasses import dataclass, field

from gdviz.explain.wording import number


@dataclass(frozen=True)
class WorkedTable:
    """A table of text, with what a plot needs in order to lay it out."""

    rows: list[list[str]]
    # A letter for each column: l, c or r to align it, a capital for a result, m for a muted remark,
    # and f for a formula to typeset.
    columns: str
    ruled: bool = False  # the first row is a heading and the last a total
    brackets: list[tuple[int, int]] = field(default_factory=list)  # each matrix's end columns
    has_formulas_side_by_side: bool = False  # if so, they must not read as one formula
    has_formula_headings: bool = False  # in the first row, after its first cell


def worked_number(value: float) -> str:
    """Writes a number to the five digits that worked arithmetic uses."""
    return number(float(value), 5)


def operand(value: float) -> str:
    """Writes a number to follow an operator: in brackets if it is negative or has an exponent."""
    return (
        f"({worked_number(value)})"
        if value < 0 or "e" in worked_number(value)
        else worked_number(value)
    )


def remark(text: str) -> WorkedTable:
    """Returns a table that holds one line of muted text."""
    return WorkedTable([[text]], "m")
