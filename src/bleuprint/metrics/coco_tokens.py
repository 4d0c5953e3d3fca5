"""COCO's tokenization of English captions: lower case, the Penn Treebank's words, and no punctuation.

COCO's own runs Stanford's tokenizer in Java. This one needs none, so it also serves validation and
rewards. It knows the rules that captions meet, and the tests compare the two.
"""

import re
from functools import lru_cache

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_CONTRACTED = re.compile(
    r"(?<=\w)(?=(?:n't|'(?:s|m|d|re|ve|ll))\b)|(?<=\bcan)(?=not\b)|(?<=\b(?:gon|wan))(?=na\b)|(?<=\bgot)(?=ta\b)"
)
_TOKEN = re.compile(
    r"""
      (?:[a-z]\.){2,}(?!\w)                                    # u.s.
    | (?:mrs?|ms|dr|st|mt|jr|sr|vs|etc|inc|co|ave|blvd)\.(?!\w)
    | n't\b | '(?:s|m|d|re|ve|ll|em|\d0s)\b | 'n\b'?
    | \d*(?:[.,:]\d+)+(?:-\w+)*                                 # 3.5, 1,000, 10:30
    | [a-z]\w*(?:\.[a-z]\w*)+                                   # sentences with no space between
    | (?:[dlo]'(?=\w\w))?\w+(?:[-/]\w+)*                        # o'clock, t-shirt, and/or
    | [!?]{2,}
    | [^\w\s.,;:!?'"`\-–—…“”‘]
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=1 << 16)
def coco_tokens(text: str) -> str:
    spaced = _CONTRACTED.sub(" ", text.lower().replace("’", "'"))
    return " ".join(_BRACKETS.get(token, token) for token in _TOKEN.findall(spaced))
