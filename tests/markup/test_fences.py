from bleuprint.markup.fences import Fences


def test_code_lasts_until_a_fence_like_the_first():
    lines = ["Run:", "````sh", "make all", "```", "~~~~", "````", "Done, with ```code``` inline", "~~~", "x"]
    assert list(map(Fences().holds, lines)) == [False, True, True, True, True, True, False, True, True]
