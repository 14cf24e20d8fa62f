"""The constants of kosumi's own network, which its PyTorch module and its kernels share.

The network scores the board. Its lead is the sum of its own ownership map, plus komi and a learned
correction. Its win rate is sigmoid(lead * certainty + bias), where it also predicts the last two.
"""

# The outputs for each point, and those for the whole board.
POLICY_AT_POINT, REPLY_AT_POINT, OWNERSHIP_AT_POINT = range(3)
PASSING, REPLY_PASSING, EXTRA_LEAD, CERTAINTY, EXTRA_WIN = range(5)

LEAD_UNIT = 4  # The correction to the lead is in units of this many points.
CERTAINTY_SHIFT = 2  # The certainty is softplus(output - CERTAINTY_SHIFT), so it starts out low.
LEAST_CERTAINTY = 3.0  # A lead of the whole board has at least this logit.
