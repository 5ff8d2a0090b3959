"""A bare int8 encoder on ONNX Runtime and on OpenVINO, each set up as its manual advises.

Each is given token ids and returns hidden states. It neither splits, tokenizes nor selects.
"""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from extsum.scoring.graph import import_runtime
from extsum.scoring.hub import quiet_transformers

INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def feed(ids):
    """A window alone needs no padding, which is quickest on a CPU."""
    ids = ids[None].astype(np.int64)
    return dict(zip(INPUTS, (ids, np.ones_like(ids), np.zeros_like(ids)), strict=True))


class _Bare(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.model = quiet_transformers().AutoModel.from_pretrained(
            name, attn_implementation="eager", add_pooling_layer=False
        )

    def forward(self, *inputs):
        return self.model(**dict(zip(INPUTS, inputs, strict=True))).last_hidden_state


def export(name, path):
    """Writes the stock model as ONNX, and returns its configuration."""
    bare, example = _Bare(name).eval(), feed(np.arange(1000, 1020))
    example["attention_mask"][0, -1] = 0  # or the trace would drop the mask
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            bare,
            tuple(map(torch.from_numpy, example.values())),
            path,
            dynamo=False,
            opset_version=17,
            input_names=list(INPUTS),
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in INPUTS},
        )
    return bare.model.config


def onnx_runtime(path, config, threads):
    """Its Transformer optimizer, then dynamic quantization, with the threads used both ways."""
    runtime = import_runtime()
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    fused, small = path.with_stem("fused"), path.with_stem("int8")
    sizes = config.num_attention_heads, config.hidden_size
    optimize_model(str(path), "bert", *sizes, opt_level=0).save_model_to_file(str(fused))
    quantize_dynamic(fused, small, extra_options={"DefaultTensorType": 1})

    def side(streams):
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads // streams
        session, pool = runtime.InferenceSession(small, options), ThreadPoolExecutor(streams)
        return lambda windows: list(
            pool.map(lambda w: session.run(None, feed(w))[0].shape, windows)
        )

    return {
        "ONNX Runtime, shared threads": side(1),
        "ONNX Runtime, a window a thread": side(threads),
    }


def openvino(path, calibration, threads):
    """NNCF's post-training quantization for Transformers, under both performance hints."""
    os.environ["CI"] = "true"  # the one switch for its usage reports that needs no file
    import nncf
    import openvino as ov

    nncf.disable_logging()
    core = ov.Core()
    model = nncf.quantize(
        core.read_model(path),
        nncf.Dataset(calibration, feed),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(calibration),
    )

    def side(hint):
        settings = {"PERFORMANCE_HINT": hint, "INFERENCE_NUM_THREADS": threads}
        if hint == "THROUGHPUT":
            settings["NUM_STREAMS"] = threads
        queue = ov.AsyncInferQueue(core.compile_model(model, "CPU", settings))

        def run(windows):
            for window in windows:
                queue.start_async(feed(window))
            queue.wait_all()

        return run

    return {f"OpenVINO, {hint.lower()}": side(hint) for hint in ("LATENCY", "THROUGHPUT")}
