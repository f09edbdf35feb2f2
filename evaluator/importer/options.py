"""What the user has asked of an import, and what device it runs on."""

from collections.abc import Sequence
from dataclasses import dataclass

# An import under emulation plans for a card of this size.
USUAL_CARD_BYTES = 80e9


@dataclass(frozen=True)
class Options:
    """As importer.cc sends them. options.h has their meanings."""

    max_bytes: int = 0
    shapes: str = "varied"
    precision: str = "source"
    compile: bool = False

    # As under [libraries] in problem.toml.
    all_operators: bool = False
    operators: Sequence[str] = ()
    min_own_share: float = 0

    emulated: bool = True
    card_bytes: int = 0

    @property
    def room(self) -> float:
        """The bytes of the card that the problem will be judged on."""
        return USUAL_CARD_BYTES if self.emulated else self.card_bytes or USUAL_CARD_BYTES
