"""What the two methods have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from talkbits.models.prosody.events import Events, Rows
from talkbits.models.prosody.mixture import Batch, Floats
from talkbits.models.storage import Stored
from talkbits.models.vocabulary import Ids

MISSING = -1


class Booster(ABC):
    """Turns a word's context into the weights of a `Mixture`."""

    class_of_word: Ids

    @property
    @abstractmethod
    def feature_of_code(self) -> list[str | None]:
        """For each column of the codes, the feature that it measures; None if it is not prosody."""

    @abstractmethod
    def encode(self, events: Events, rows: Rows) -> NDArray[Any]:
        """The codes of these rows."""

    @abstractmethod
    def weights(self, batch: Batch) -> tuple[Floats, Floats | None]:
        """The model's weights, and its control's. Without a control, the model is set against the trigram."""

    @abstractmethod
    def to_stored(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: Stored) -> Self: ...

    def hiding(self, batch: Batch, features: Collection[str]) -> Batch:
        """The batch as if these features had not been measured."""
        is_hidden = np.array([feature in features for feature in self.feature_of_code])
        return batch._replace(codes=np.where(is_hidden, MISSING, batch.codes))
