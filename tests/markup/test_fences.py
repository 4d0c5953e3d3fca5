import pytest

from bleuprint.chunks import in_chunks
from bleuprint.markup.fences import mark_code


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Run:|````sh|make all|```|~~~~|````|Done, with ```code``` inline", [1, 2, 3, 4, 5]),
        ("Run:|~~~|make all|~~~|Done", [1, 2, 3]),
        ("```|It never closes.|~~~sh|make|~~~|The end", [2, 3, 4]),
        ("Old cat|~~~~~~~|It sleeps.|Red dog|~~~~~~~|It barks.", []),
        ("Cat|~~~|It sleeps.|Dog|~~~|It barks.", []),
    ],
)
def test_code_is_what_lies_between_a_fence_and_one_like_it(text, code, size):
    lines = text.split("|")
    marked = [line for chunk in mark_code(in_chunks(lines, size)) for line in chunk]
    assert marked == [(line, number in code) for number, line in enumerate(lines)]


def test_lines_are_held_back_only_after_a_fence_and_not_for_ever():
    chunks = iter([["A cat", "```"], *[["more"]] * 2000])
    marked = mark_code(chunks)
    assert next(marked) == [("A cat", False)]
    assert next(marked) == [("```", False), *[("more", False)] * 999]
    assert next(chunks) == ["more"]
