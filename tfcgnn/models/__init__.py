"""The families of models. A family's network loads TensorFlow, and the rest of it does not."""

from tfcgnn.models.cgnn.family import CGNNFamily
from tfcgnn.models.family import register
from tfcgnn.models.kgnn.family import KGNNFamily

register(CGNNFamily())
register(KGNNFamily())
