"""When the zeros that fill a tensor up to whole tiles are worth a mention."""

WASTEFUL_SHARE = 0.25
REMEDY = "Choose sizes that are multiples of 32, or fold batch or channels into the short dimension."
