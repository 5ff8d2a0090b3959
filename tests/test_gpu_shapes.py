"""What can be checked of the GPU path without one.

torch's meta device takes the branches that a GPU takes. Its tensors have shapes and no values, so
code that would wait for the device fails on it.
"""

import os

import numpy as np
import pytest
import torch
from test_graphs import passages, tiny_model
from torch.nn.attention import SDPBackend

from extsum import Summarizer, UserError
from extsum.networks import attention
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import Hardware, choose
from extsum.networks.saved import load_model
from extsum.scoring.encoded import EncoderScorer, Outputs
from extsum.scoring.light.features import light_inputs
from extsum.scoring.saved import READY, SavedModel

META = torch.device("meta")


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
@pytest.mark.parametrize(
    "changes",
    [{"shortlist": 5}, {"markers": True, "pooling": "cls", "head": {"kind": "linear"}}],
)
def test_a_step_has_the_right_shapes_and_never_waits(encoder, precision, changes):
    model, hardware = tiny_model(encoder, **changes).to(META), Hardware(META, precision, 100)
    documents = [document for document in model.layout(passages()) if len(document.read)]
    count = sum(len(document.read) for document in documents)
    source, inputs = model.pack(documents, hardware), model.inputs(documents, META)
    assert all(batch.windows.together for batch in source.batches)
    logits, outputs = model(source, inputs, hardware.dtype, False)
    (logits.sum() + (0 if outputs is None else outputs.sum())).backward()
    assert (logits.shape, logits.dtype) == ((count,), torch.float32)
    assert all(weight.grad.shape == weight.shape for weight in model.parameters())
    rows = count if outputs is None else sum((d.owners >= 0).sum() for d in documents)
    assert TorchEngine(model, hardware).vectors(documents).shape == (rows, 32)


def test_the_light_network_too():
    model, passage = load_model(SavedModel(READY)).to(META), passages()[-1]
    logits, rates = model(light_inputs(passage.ngrams, model.vocabulary, passage.query))
    (logits.sum() + rates.sum()).backward()
    assert (logits.shape, rates.shape) == ((20,), (len(passage.ngrams.stems), 2))


def test_attention_never_goes_to_cudnn(encoder, monkeypatch):
    allowed, attend = [], attention.F.scaled_dot_product_attention

    def watched(*arguments):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments)

    monkeypatch.setattr(attention.F, "scaled_dot_product_attention", watched)
    model = tiny_model(encoder).to(META)
    with torch.nn.attention.sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH]):
        TorchEngine(model, Hardware(META, "bf16", 100)).vectors(model.layout(passages()[:1]))
    assert allowed and not any(allowed)


def test_the_engine_is_given_its_next_pass_before_the_last_is_collected(encoder):
    events = []

    class Engine:
        pass_tokens = 1

        def start(self, documents):
            events.append("start")
            return lambda: events.append("wait") or Outputs(np.zeros(len(documents[0].read)))

    list(EncoderScorer(tiny_model(encoder).layout, Engine()).score(passages()[:1] * 3))
    assert events == ["start", "start", "wait", "start", "wait", "wait"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that can use no GPU")
def test_a_gpu_that_torch_cannot_use_stops_training(finished, tmp_path, monkeypatch, caplog):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: H100 (UUID: GPU-1)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(UserError, match="CUDA.*runtime.device"):
        choose("auto", "auto")
    assert choose("cpu", "auto").device.type == "cpu"
    assert Summarizer.load(finished.root / "models/best").summarize("Bavu.") == "Bavu."
    assert "Summarizing on the CPU" in caplog.text
