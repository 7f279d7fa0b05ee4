"""No GPU is needed to see which ops have a kernel for one, if TensorFlow was built with CUDA."""

import pandas as pd
import pytest
from tensorflow.python.framework import kernels

import tfcgnn
from tests.support import binary
from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.sparse import portable_ops
from tfcgnn.train.loop.trainer import Trainer

pytestmark = pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="needs a CUDA build")
SALTS = [binary("Na", "Cl"), binary("Mg", "O"), binary("Li", "F"), binary("K", "Br")]
ONE_BLOCK = {"blocks": 1, "width": 8}


def gpu_kernel(op):
    def fits(kernel):
        return kernel.device_type in ("GPU", "DEFAULT") and all(
            op.node_def.attr[one.name].type in one.allowed_values.list.type
            for one in kernel.constraint
        )

    return next(filter(fits, kernels.get_registered_kernels_for_op(op.type).kernel), None)


def on_host(op, arguments, position):
    def count(argument):
        if argument.type_list_attr:
            return len(op.get_attr(argument.type_list_attr))
        return op.get_attr(argument.number_attr) if argument.number_attr else 1

    name = [one.name for one in arguments for _ in range(count(one))][position]
    return not (kernel := gpu_kernel(op)) or name in kernel.host_memory_arg


def copies_to_the_host(ops):
    """Each makes the host wait for the GPU. Shapes and small constants are there already."""
    return sorted(
        f"{given.op.type} to {op.name}"
        for op in ops
        for position, given in enumerate(op.inputs)
        if given.op.type not in ("Placeholder", "Const")
        and given.dtype != tf.resource
        and on_host(op, op.op_def.input_arg, position)
        and not on_host(given.op, given.op.op_def.output_arg, given.value_index)
    )


def needed_ops(graph):
    waiting, seen = [*graph.control_outputs], set()
    while waiting:
        if (op := waiting.pop()) not in seen:
            seen.add(op)
            waiting += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return [op for op in seen if op.type != "Placeholder"]


class Traced(Exception):  # noqa: N818
    pass


@pytest.mark.parametrize(
    ("inputs", "settings"),
    [
        (SALTS, {"preset": "cgnn-smooth", **ONE_BLOCK}),
        (SALTS, {"preset": "cgnn-complete", "mixed_precision": True, **ONE_BLOCK}),
        (SALTS, {"preset": "1-2-gnn", "node_layers": 1, "task": "classification"}),
        (["CC", "CO", "CN", "C=C"], {"node_layers": 1, "width": 8}),
    ],
)
def test_a_training_step_stays_on_the_gpu(inputs, settings, monkeypatch):
    def trace(trainer, feed, **_):
        with portable_ops():
            raise Traced(tf.function(trainer.train_step).get_concrete_function(feed.element_spec))

    monkeypatch.setattr(Trainer, "fit", trace)
    table = {"structure": inputs, "y": [1, 2, 1, 2]}
    with pytest.raises(Traced) as traced:
        split = {"train": [0, 1], "val": [2], "test": [3]}
        tfcgnn.fit(pd.DataFrame(table), split=split, verbose=False, **settings)
    ops = needed_ops(traced.value.args[0].graph)
    assert sum(op.type == "MatMul" for op in ops) > 10
    assert not [op.name for op in ops if not gpu_kernel(op)]
    assert not [copy for copy in copies_to_the_host(ops) if "dropout" not in copy]  # but its seed
