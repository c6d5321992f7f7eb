"""The learned model: a network that sees prosody, and its control, the same network without."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from talkbits.models.prosody.booster import Booster
from talkbits.models.prosody.events import Events, Rows
from talkbits.models.prosody.inputs import WORDING, Ramps
from talkbits.models.prosody.mixture import Batch, Floats, Singles
from talkbits.models.prosody.network import Network
from talkbits.models.storage import Stored


@dataclass(eq=False, repr=False)
class LearnedBooster(Booster):
    ramps: Ramps
    network: Network
    control: Network
    trust: float
    """How far the log weights go from the control's towards the network's; 1 is all the way."""

    def __post_init__(self) -> None:
        self.class_of_word = self.network.class_of_word

    @property
    def feature_of_code(self) -> list[str | None]:
        return self.ramps.features

    def encode(self, events: Events, rows: Rows) -> Singles:
        return self.ramps.levels(events, rows)

    def weights(self, batch: Batch) -> tuple[Floats, Floats]:
        logs, control = self.network.log_weights(batch), self.control.log_weights(batch)
        logs *= self.trust
        logs += (1 - self.trust) * control
        return np.exp(logs, out=logs), np.exp(control, out=control)

    def to_stored(self) -> Stored:
        arrays = {
            "classes": self.class_of_word,
            "knots": self.ramps.knots,
            "scales": self.ramps.scales,
            "network": self.network.parameters,
            "control": self.control.parameters,
        }
        return Stored("learned", {"measures": self.ramps.measures, "trust": self.trust}, arrays)  # type: ignore[arg-type]

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        arrays = stored.arrays
        return cls(
            Ramps(stored.settings["measures"], arrays["knots"], arrays["scales"]),
            Network(arrays["network"], arrays["classes"], arrays["scales"]),
            Network(arrays["control"], arrays["classes"], arrays["scales"][: len(WORDING)]),
            stored.settings["trust"],
        )
