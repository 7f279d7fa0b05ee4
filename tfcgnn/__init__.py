"""Crystal and higher-order graph neural networks, as Keras layers over TF-GNN GraphTensors.

`__all__` here and in `tfcgnn.layers` lists the whole public API. Other modules are private.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from tfcgnn.errors import InputError, InputWarning

if TYPE_CHECKING:
    from tfcgnn import layers
    from tfcgnn.data.batches import batches
    from tfcgnn.data.graphs import crystal_graphs, kset_graphs
    from tfcgnn.data.reading import read_data
    from tfcgnn.graph_schema.crystal import crystal_schema, crystal_spec
    from tfcgnn.graph_schema.ksets import kset_schema
    from tfcgnn.graph_schema.validation import validate_graph
    from tfcgnn.models.cgnn.network import CGNN
    from tfcgnn.models.kgnn.network import KGNN
    from tfcgnn.readers.example import load_example
    from tfcgnn.runs.saving import save
    from tfcgnn.runs.trained_model import load
    from tfcgnn.serving.export import export
    from tfcgnn.train.estimators import Classifier, Regressor
    from tfcgnn.train.fitting import fit

__version__ = "0.2.0"
__all__ = [
    "CGNN",
    "KGNN",
    "Classifier",
    "InputError",
    "InputWarning",
    "Regressor",
    "batches",
    "crystal_graphs",
    "crystal_schema",
    "crystal_spec",
    "export",
    "fit",
    "kset_graphs",
    "kset_schema",
    "layers",
    "load",
    "load_example",
    "read_data",
    "save",
    "validate_graph",
]

# TF-GNN needs tf.keras to be Keras 2. TensorFlow reads this when tf.keras is first used.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

# Imported on first use, because TensorFlow takes seconds to load.
_MODULE_OF = {
    "CGNN": "models.cgnn.network",
    "Classifier": "train.estimators",
    "KGNN": "models.kgnn.network",
    "Regressor": "train.estimators",
    "batches": "data.batches",
    "crystal_graphs": "data.graphs",
    "crystal_schema": "graph_schema.crystal",
    "crystal_spec": "graph_schema.crystal",
    "export": "serving.export",
    "fit": "train.fitting",
    "kset_graphs": "data.graphs",
    "kset_schema": "graph_schema.ksets",
    "load": "runs.trained_model",
    "load_example": "readers.example",
    "read_data": "data.reading",
    "save": "runs.saving",
    "validate_graph": "graph_schema.validation",
}


def __getattr__(name: str) -> Any:
    if name == "layers":
        return importlib.import_module("tfcgnn.layers")
    if name in _MODULE_OF:
        return getattr(importlib.import_module(f"tfcgnn.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'tfcgnn' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
