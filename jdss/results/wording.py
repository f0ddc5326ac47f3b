"""How plots and reports speak of relevance, under priors that switch coefficients and those that do not."""

from typing import NamedTuple


class Wording(NamedTuple):
    subject: str
    state: str  # what a relevant one is
    probably: str  # of a relevance over a half
    matters: str
    may_matter: str
    exempt: str
    intercept: str
    sign_of: str


SWITCHED = Wording(
    subject="predictor",
    state="on",
    probably="more likely on than off",
    matters="matters",
    may_matter="may matter",
    exempt="was kept on throughout, by choice",
    intercept="is always on",
    sign_of="sign of",
)
SHRUNK = Wording(
    subject="coefficient",
    state="sizeable",
    probably="more likely sizeable than not",
    matters="has a sizeable effect",
    may_matter="may have a sizeable effect",
    exempt="is exempt, so it counts as relevant throughout, by choice",
    intercept="always counts as relevant",
    sign_of="sign of a sizeable effect of",
)
SIZEABLE = (
    "a typical value of the predictor moves the response by over a fifth of the noise's standard deviation"
)
