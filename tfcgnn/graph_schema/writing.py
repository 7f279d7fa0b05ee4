"""From a merged graph to the serialized GraphTensor of each of its components."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from tfcgnn.graphs.indexing import row_starts
from tfcgnn.keras2 import tf, tfgnn

_Field = tuple[str, np.ndarray, np.ndarray]  # its key, its values, and each graph's number of them


def serialized_graphs(
    graph: tfgnn.GraphTensor, context: Mapping[str, np.ndarray] | None = None
) -> list[bytes]:
    """What `tfgnn.write_example` gives, without the cost of making a GraphTensor of each graph.

    `context` adds features, with a float or bytes for each graph.
    """
    examples = [tf.train.Example() for _ in range(int(graph.num_components))]
    ones = np.ones(len(examples), int)
    own = {name: values.numpy() for name, values in graph.context.features.items()}
    added = [(f"context/{name}", cells, ones) for name, cells in {**own, **(context or {})}.items()]
    for key, values, counts in (*_fields(graph), *added):
        kind = {"f": "float_list", "i": "int64_list"}.get(values.dtype.kind, "bytes_list")
        flat = iter(values.ravel().tolist())
        width = int(np.prod(values.shape[1:]))
        for example, count in zip(examples, counts.tolist(), strict=True):
            feature = example.features.feature[key]
            getattr(feature, kind).value.extend(itertools.islice(flat, count * width))
    return [example.SerializeToString(deterministic=True) for example in examples]


def _fields(graph: tfgnn.GraphTensor) -> Iterator[_Field]:
    pieces = {f"nodes/{name}": nodes for name, nodes in graph.node_sets.items()}
    pieces |= {f"edges/{name}": edges for name, edges in graph.edge_sets.items()}
    for prefix, piece in pieces.items():
        sizes = piece.sizes.numpy()
        yield f"{prefix}.#size", sizes, np.ones_like(sizes)
        for name, values in piece.features.items():
            if isinstance(values, tf.RaggedTensor):
                counts = np.diff(values.row_splits.numpy()[np.append(0, sizes.cumsum())])
                yield f"{prefix}.{name}", values.values.numpy(), counts
                yield f"{prefix}.{name}.d1", values.row_lengths().numpy(), sizes
            else:
                yield f"{prefix}.{name}", values.numpy(), sizes
        if isinstance(piece, tfgnn.EdgeSet):
            for field, tag in (("#source", tfgnn.SOURCE), ("#target", tfgnn.TARGET)):
                nodes = graph.node_sets[piece.adjacency.node_set_name(tag)]
                offsets = np.repeat(row_starts(nodes.sizes.numpy()), sizes)
                yield f"{prefix}.{field}", piece.adjacency[tag].numpy() - offsets, sizes
