"""A reward is a weighted sum of named terms, each a NumPy function of the facts about a tick."""

from .facts import Facts, State
from .reward import Reward, check_weights
from .terms import TERMS, Term, Terms
from .user_terms import TermsFile, TermsSource, find_terms, load_terms

__all__ = [
    "TERMS",
    "Facts",
    "Reward",
    "State",
    "Term",
    "Terms",
    "TermsFile",
    "TermsSource",
    "check_weights",
    "find_terms",
    "load_terms",
]
