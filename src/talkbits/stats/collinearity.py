"""How much predictors repeat each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from talkbits.errors import TooFewDataError
from talkbits.stats.least_squares import independent_columns, triangular_factor
from talkbits.stats.syntax import Node
from talkbits.stats.variables import Variables, usable_rows
from talkbits.tables import as_frame


def variance_inflation(table: Any, columns: Sequence[str]) -> dict[str, float]:
    """1 / (1 - R²) of each numeric or boolean column on the others, over the rows that have them all.

    It is infinite for a column that is constant or that the others determine.
    """
    variables, names = Variables(as_frame(table)), [Node("name", column) for column in dict.fromkeys(columns)]
    rows, _ = usable_rows(variables, names)
    if rows.sum() <= len(names):
        raise TooFewDataError(f"{rows.sum():,} complete rows are too few to relate {len(names)} columns.")
    factor = triangular_factor(
        np.array([np.ones(rows.sum()), *(variables.numbers(n)[rows] for n in names)]).T
    )
    inflation = {}
    for index, name in enumerate(names, 1):
        last = np.column_stack([np.delete(factor, index, axis=1), factor[:, index]])
        kept = independent_columns(last)
        if kept[-1] != len(names):
            inflation[name.text] = float("inf")
        else:
            unexplained = triangular_factor(last[:, kept])[-1, -1] ** 2
            inflation[name.text] = float(np.square(factor[1:, index]).sum() / unexplained)
    return inflation
