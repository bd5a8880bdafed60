"""One meaning per colour, on every page. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

import functools

BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#E6C619"
ORANGE, RED, PINK, VIOLET = "#E69F00", "#D55E00", "#CC79A7", "#7B68D9"
GREY, LIGHT_GREY = "#8C8C96", "#B8B8C2"
# Text on a pale fill, in either theme.
INK = "#1A1A24"

# In stacking order.
CATEGORIES = {"Compute": VIOLET, "CCL": BLUE, "TM": GREEN, "DM": ORANGE, "Host": RED, "Other": GREY}
TIME_PARTS = {"Device work": VIOLET, "Gaps": LIGHT_GREY, "Host ops": RED, "Compilation": PINK}
MODEL_PARTS = {"attention": BLUE, "mlp": GREEN, "moe": YELLOW, "head": VIOLET, "sampling": PINK}
L1_PARTS = {"Tensors": BLUE, "Late tensors": RED, "Temporaries": SKY, "Circular buffers": ORANGE}
ROLES = {"weight": VIOLET, "cache": GREEN, "activation": BLUE, "unknown": LIGHT_GREY}
LAYOUTS = {
    "INTERLEAVED": BLUE,
    "HEIGHT_SHARDED": GREEN,
    "WIDTH_SHARDED": PINK,
    "BLOCK_SHARDED": VIOLET,
    "ND_SHARDED": SKY,
}
# For things that only need telling apart. Red and orange are left out: they mean late and circular buffers.
SERIES = (BLUE, GREEN, VIOLET, SKY, PINK, YELLOW)
# Low to high.
HEAT = ("#FBF3D5", "#F3C969", "#E68A2E", "#C7431F", "#7A1238")


@functools.cache
def lighter(colour: str, amount: float) -> str:
    channels = (int(colour[start : start + 2], 16) for start in (1, 3, 5))
    return "#" + "".join(f"{round(channel + (255 - channel) * amount):02X}" for channel in channels)


def shade(category: str, index: int) -> str:
    """Neighbouring segments of one category get different shades of its colour."""
    return lighter(CATEGORIES.get(category, GREY), (0, 0.35, 0.15, 0.5)[index % 4])
