"""What Sayeed, Fischer and Demberg (2015) report, under the names of our variables."""

import math

SPLIT_BITS = 1.5 * math.log2(10)
"""The paper splits at 1.5, and its surprisals appear to be base-10 logarithms."""

SYNTHESISER, FREQUENCY, BACKGROUND_FREQUENCY = "expected", "frequency", "background_frequency"
TRIGRAM, IN_DOMAIN, SEMANTIC, SYNTAX = "trigram", "in_domain_semantic", "background_semantic", "syntax"
STRUCTURAL = "structural"
INTERCEPT, INTERACTION = "(Intercept)", f"{SYNTHESISER}:{FREQUENCY}"

_COMMON = (INTERCEPT, SYNTHESISER, FREQUENCY, BACKGROUND_FREQUENCY, INTERACTION)


def _table(
    *common: tuple[float, float] | None, **others: tuple[float, float]
) -> dict[str, tuple[float, float]]:
    return {name: value for name, value in zip(_COMMON, common, strict=True) if value} | others


# Coefficient and t, by model and term.
COEFFICIENTS = {
    "Table 1": _table(
        (0.034, 4.90), (0.427, 143.97), (-0.137, -60.26), (-0.051, -18.92), (-0.003, -2.12), trigram=(0.032, 10.94)
    ),
    "Table 2": _table(
        (0.031, 4.53), (0.428, 144.06), (-0.148, -59.15), (-0.043, -15.10), (-0.003, -2.27),
        trigram=(0.047, 14.60), in_domain_semantic=(-0.028, -9.78),
    ),
    "Table 3, all": {INTERCEPT: (0.0, 0.0), IN_DOMAIN: (-0.013, -7.01)},
    "Table 3, low": {INTERCEPT: (0.0, 0.0), IN_DOMAIN: (-0.06, -18.56)},
    "Table 3, high": {INTERCEPT: (0.0, 0.0), IN_DOMAIN: (0.013, 5.50)},
    "Table 4": _table(
        (0.034, 4.90), (0.427, 144.36), (-0.135, -58.76), (-0.053, -19.99), (-0.003, -2.09),
        background_semantic=(0.034, 11.70),
    ),
    "Table 5": _table(
        (-0.058, -6.58), (0.425, 144.04), (-0.131, -57.04), (-0.051, -19.41), (-0.007, -4.44),
        syntax=(0.011, 17.61), background_semantic=(0.015, 4.99),
    ),
    "Table 5, structural part only": {},
    "Table 6, native": _table(
        (-0.1706, -13.76), (0.4367, 105.43), (-0.1407, -42.54), (-0.0421, -11.07), (-0.0139, -6.12),
        syntax=(0.0132, 14.22), background_semantic=(0.0246, 5.89),
    ),
    "Table 6, non-native": _table(
        (0.035, 3.42), (0.415, 104.09), (-0.122, -38.66), (-0.063, -18.70), None, syntax=(0.009, 11.96)
    ),
}  # fmt: skip

PERPLEXITIES = {
    ("In-domain", "all"): 67.9,
    ("Background", "all"): 359.7,
    ("In-domain", "content"): 357.3,
    ("Background", "content"): 2169.8,
}
AIC = {"Table 1": 618_427.0, "Table 4": 618_398.0, "trigram and semantic": 618_394.0}
# By the model without the term and the model with it. The paper gives no figure for the second.
CHI_SQUARES = {
    ("Table 1", "trigram and semantic"): 35.8,
    ("Table 4", "semantic and trigram"): None,
    ("semantic, on Table 5's rows", "Table 5"): 309.5,
    ("trigram and syntax", "trigram, syntax and semantic"): 28.5,
}
SIZES = {
    "Words after cleaning": 951_769,
    "Word types": 15_403,
    "Words in the models": 260_000,
    "Speakers": 681,
}
