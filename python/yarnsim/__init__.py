"""A deterministic simulator of Hadoop YARN's schedulers.

`run`, `compare` and `sweep` call the `yarnsim` binary, a `Policy` decides for it, and
`yarnsim.gym` has a Gymnasium environment.
"""

from ._binary import Error
from ._cluster import Cluster
from ._commands import compare, run, sweep
from ._policy import Policy
from ._results import Comparison, Result, Run, Sweep, load
from ._size import Size
from ._state import App, Constraint, Container, Node, Request, Stage

__all__ = [
    "App",
    "Cluster",
    "Comparison",
    "Constraint",
    "Container",
    "Error",
    "Node",
    "Policy",
    "Request",
    "Result",
    "Run",
    "Size",
    "Stage",
    "Sweep",
    "compare",
    "load",
    "run",
    "sweep",
]
