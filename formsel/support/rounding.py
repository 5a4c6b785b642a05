"""Rounding to significant figures."""


def significant(value: float, figures: int = 15) -> float:
    """Rounds a number. By default that only takes off binary noise, so 3 * 0.1 becomes 0.3."""
    return float(f"{value:.{figures}g}")
