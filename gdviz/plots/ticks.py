"""Round numbers to mark along an axis, and their labels."""

from math import ceil, floor, log10

from gdviz.explain.wording import number, superscript

Ticks = list[tuple[float, str]]


def linear(low: float, high: float, most: float, least_spacing: float = 0) -> Ticks:
    rough = max((high - low) / max(most, 2), least_spacing, 1e-300)
    power = 10.0 ** floor(log10(rough))
    choices = [m * power for m in (10, 5, 2, 1, 0.5, 0.2)]
    widest = min(choice for choice in choices if choice >= rough * 0.999)
    for spacing in choices[choices.index(widest) :]:  # a lone tick gives no scale
        multiples = range(ceil(low / spacing - 1e-9), floor(high / spacing + 1e-9) + 1)
        if len(multiples) >= 2:
            break
    values = [i * spacing for i in multiples]
    largest = max(abs(low), abs(high), spacing)
    digits = min(floor(log10(largest)) - floor(log10(spacing) + 1e-9) + 1, 15)
    if spacing >= 1 and largest < 1e7:
        grouped = "," if largest >= 10_000 else ""
        return [(value, f"{value:{grouped}.0f}".replace("-", "−")) for value in values]
    return [(value, number(value, digits)) for value in values]


def power_of_ten(power: int) -> str:
    return f"{10**power:,g}" if -2 <= power <= 4 else f"10{superscript(power)}"


def logarithmic(low: float, high: float, most: float) -> Ticks:
    """The limits and the places returned are logarithms."""
    if high - low < 0.8:
        return [(log10(v), text) for v, text in linear(10**low, 10**high, most) if v > 0]
    powers = range(floor(low), ceil(high) + 1)
    for leads in ((1, 2, 5), (1, 3)):
        if (high - low) * len(leads) <= most + 1 and high - low < 3:
            values = (lead * 10.0**power for power in powers for lead in leads)
            return [(log10(v), number(v)) for v in values if low <= log10(v) <= high]
    every = ceil((high - low) / max(most, 2))
    return [(p, power_of_ten(p)) for p in powers if p % every == 0 and low <= p <= high]
