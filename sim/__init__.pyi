from .config import Config as Config
from .config import load_config as load_config
from .errors import InputError as InputError
from .errors import LinkError as LinkError
from .errors import RaydriveError as RaydriveError
from .fleet import Fleet as Fleet
from .rewards import Facts as Facts
from .world import Simulator as Simulator
