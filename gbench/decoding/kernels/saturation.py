"""The range and the precision of messages, which the kernels and the torch rules share.

These are compiled into the kernels, whose cache notices edits in this folder only.
"""

import math

# Messages saturate, so that a check of degree 1 or a thousand iterations leave them finite.
MIN_SUM_LIMIT = 2.0**15
BP_LIMIT = 40.0
BP_FLOOR = math.exp(-BP_LIMIT)

FRACTION_BITS = 4  # in fixed point, a scale is a multiple of 1/16
FRACTION = 2**FRACTION_BITS
# Their products with a message of 8 bits fit in 16.
MAX_MULTIPLIER = 127
MAX_BIAS = 2**14 - 1
