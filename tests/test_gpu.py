import pytest
import torch
from test_resume import fail_at

from extsum import Summarizer
from pipeline.training.stepper import Stepper

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("head", ["transformer", "lstm"])
@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
def test_the_whole_path(prepared, precision, head):
    prepared.set(runtime__device="cuda", model__pretrained=True, model__head__kind=head)
    prepared.set(train__precision=precision, test__precision=precision, train__epochs=4)
    for name in ("train", "validate", "test", "summarize"):
        prepared.stage(name)
    assert prepared.json("models/best/run.json")["device"] == torch.cuda.get_device_name()
    assert prepared.json("reports/test.json")["model"]["rouge1"] > 85


@pytest.mark.parametrize(("precision", "allowed"), [("fp32", 1e-3), ("fp16", 0.02), ("bf16", 0.05)])
def test_scores_match_the_cpus(finished, summarizer, precision, allowed):
    texts = [path.read_text() for path in sorted(finished.root.glob("data/inbox/*"))]
    on_gpu = Summarizer.load(finished.root / "models/best", "cuda", precision)
    for a, b in zip(on_gpu.summarize_many(texts), summarizer.summarize_many(texts), strict=True):
        expected = [sentence.score for sentence in b.all_sentences]
        assert [s.score for s in a.all_sentences] == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
def test_resume(prepared, tmp_path, monkeypatch, capsys, precision):
    prepared.set(runtime__device="cuda", train__precision=precision, model__dropout=0.1)
    stopped = prepared.clone_to(tmp_path / "stopped")
    expected = prepared.stage("train").curve("train")
    fail_at(monkeypatch, Stepper, "step", 30, MemoryError())
    with pytest.raises(MemoryError):
        stopped.stage("train")
    found = stopped.stage("train").curve("train")
    assert "Resuming at step" in capsys.readouterr().err
    assert list(found.step) == list(expected.step)
    assert list(found.loss) == pytest.approx(list(expected.loss), abs=0.05)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_one_worker_for_each_gpu(prepared):
    printed = prepared.set(runtime__device="cuda").process("train").stderr
    assert f"on {torch.cuda.device_count()} x cuda" in printed
    assert prepared.curve("validation").rouge.max() > 85
