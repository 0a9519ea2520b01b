from .dqn.gym_adapter import train_env as train_env
from .judging import evaluate as evaluate
from .policy import Policy as Policy
from .runs import Run as Run
from .runs import resume as resume
from .runs import train as train
from .wrapping import wrap_onnx as wrap_onnx
