"""Which tags form pairs, in any kind of markup."""

from collections import Counter
from collections.abc import Iterable


def pair_tags(names: Iterable[str | None]) -> dict[int, int]:
    """For the place of each opening tag that is closed, the place of its closing tag. Takes linear time.

    `b` opens, `/b` closes the nearest open `b`, and `/` closes whatever was opened last. None does neither.
    Pairs always nest: a tag that is still open when one around it closes stays single, as `<br>` does.
    """
    closings: dict[int, int] = {}
    unclosed: list[tuple[str, int]] = []
    open_names = Counter[str]()
    for place, name in enumerate(names):
        if name is None:
            continue
        if not name.startswith("/"):
            unclosed.append((name, place))
            open_names[name] += 1
            continue
        wanted = unclosed[-1][0] if name == "/" and unclosed else name[1:]
        while open_names[wanted]:
            opened, opening = unclosed.pop()
            open_names[opened] -= 1
            if opened == wanted:
                closings[opening] = place
                break
    return closings
