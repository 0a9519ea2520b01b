from .session import Check as Check
from .session import Session as Session
from .training import Interrupted as Interrupted
from .training import Run as Run
from .training import resume as resume
from .training import train as train

FAILED_BELOW: float
FIT_FROM: float
