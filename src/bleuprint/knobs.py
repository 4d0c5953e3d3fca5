from collections import Counter
from typing import Any

V: dict[str, Any] = {}
C: Counter[str] = Counter()


def k(name: str, default: Any) -> Any:
    return V.get(name, default)
