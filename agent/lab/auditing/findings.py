"""What an audit reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    driver: str | None  # A scripted driver, or "trained". None if the finding is about the reward alone.
    share: float | None  # Of the states, in which a scripted driver wins.
    term: str | None  # The one that does most to put the bad driver ahead.
    message: str


def figure(value: float) -> str:
    """Short at any scale: 0.0123, 1,230 or 1.2e-5."""
    if value == 0 or 0.001 <= abs(value) < 1e5:
        return f"{value:,.0f}" if abs(value) >= 999 else f"{value:z.3g}"
    digits, power = f"{value:.1e}".split("e")
    return f"{digits}e{int(power)}"


def blame(bad: dict[str, float], good: dict[str, float]) -> tuple[str, str]:
    """Of what each term pays two drivers, the term that most favours the bad one, and a sentence that says how."""
    term = max(bad, key=lambda name: bad[name] - good[name])
    how = (
        f"it pays {figure(bad[term])} for that, against {figure(good[term])} for driving well"
        if abs(bad[term]) > abs(good[term])
        else f"it charges {figure(-good[term])} for driving well, against {figure(-bad[term])} for that"
    )
    return term, f"The term {term!r} does most to cause it: {how}."
