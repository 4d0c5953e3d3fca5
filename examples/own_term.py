"""A score term of your own, which ranks finished outputs: here, a cost for each character over a limit.

python examples/own_term.py MODEL TEXT LIMIT
"""

import sys

import bleuprint


def too_long(sources, outputs):
    return [-10 * max(0, len(output) - int(sys.argv[3])) for output in outputs]


model = bleuprint.load(sys.argv[1])
for terms in ({}, {"too_long": too_long}):
    print(model.translate([sys.argv[2]], terms=terms, beam_size=10)[0])
