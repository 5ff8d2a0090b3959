"""Our packed encoder against the stock forward pass of each family."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from support import defaults

from extsum.common.errors import UserError
from extsum.networks.attention import Spans, attend_each, attend_together
from extsum.networks.encoder import BertEncoder
from extsum.networks.engine import TorchEngine
from extsum.networks.export import arrays_of, export
from extsum.networks.hardware import choose, has_bf16
from extsum.networks.network import EncoderModel, sentence_vectors
from extsum.networks.saved import load_model, save_weights
from extsum.scoring.graph import GraphEngine
from extsum.scoring.passage import Passage
from extsum.scoring.saved import WEIGHTS_FILE, SavedModel, Setup
from extsum.selection.policy import Policy
from pipeline.stage.source import fetch_tokenizer
from pipeline.training.pretrained import adopt, pretrained_encoder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FAMILIES = [
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "answerdotai/ModernBERT-base",
    "facebook/bart-large-cnn",
    "sentence-transformers/all-mpnet-base-v2",
]
SMALL = {
    "hidden_size": 32, "dim": 32, "d_model": 32,
    "intermediate_size": 64, "hidden_dim": 64, "encoder_ffn_dim": 64, "decoder_ffn_dim": 8,
    "num_attention_heads": 2, "n_heads": 2, "encoder_attention_heads": 2,
    "decoder_layers": 1, "local_attention": 16, "initializer_range": 0.2, "init_std": 0.2,
}  # fmt: skip
DOCUMENTS = [
    [f"Report {n} says that the river rose{' and rose' * n} overnight." for n in range(9)],
    ["Short."],
    ["A [SEP] or </s> or <pad> here is text.", "So is [CLS] <s>."],
]
SETUP = Setup(corpus="none", language="en", summary_size=3, encoder_commit=None)
CPU = torch.device("cpu")


def small(name):
    """The family's real configuration, narrowed, with random weights."""
    config = transformers.AutoConfig.from_pretrained(name)
    for key in SMALL.keys() & config.to_dict().keys():
        setattr(config, key, SMALL[key])
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(config).eval()


def wrap(name, encoder, params):
    params = params.model_copy(update={"shortlist": None})
    params = params.model_copy(update={"shortlist": None})
    model = EncoderModel(encoder, params, fetch_tokenizer(name, None)[0], SETUP)
    return model, model.layout([Passage.of(sentences, "en") for sentences in DOCUMENTS])


def reopened(model, folder):
    model.save_settings(Policy("sentences", 3, True), folder)
    save_weights(model.weights(), folder / WEIGHTS_FILE)
    return load_model(SavedModel(folder))


def graph_vectors(model, graphs, documents, precision="fp32"):
    engine = GraphEngine(graphs, arrays_of(model), precision, threads=1)
    flat = np.concatenate([engine._encode(document)() for document in documents])
    return torch.from_numpy(flat).view(-1, model.encoder.width)


def stock_vectors(stock, documents):
    stock = stock.get_encoder() if stock.config.is_encoder_decoder else stock
    vectors = []
    for document in documents:
        ids, segments = (torch.tensor(a).long()[None] for a in (document.ids, document.segments))
        states = []
        for window, types in zip(
            *(x.split(document.windows, 1) for x in (ids, segments)), strict=True
        ):
            typed = {"token_type_ids": types} if stock.config.model_type == "bert" else {}
            states.append(stock(input_ids=window, **typed).last_hidden_state[0])
        hidden, owners = torch.cat(states), torch.tensor(document.owners)
        vectors += [hidden[owners == place].mean(0) for place in range(len(document.read))]
    return torch.stack(vectors)


@pytest.mark.parametrize("bertsum", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_matches_stock_and_survives_saving(name, bertsum, tmp_path):
    method = {"markers": True, "segments": True, "pooling": "cls"} if bertsum else {}
    params, stock = defaults("model", window=64, **method), small(name)
    model, documents = wrap(name, adopt(stock, params), params)
    found = TorchEngine(reopened(model, tmp_path), choose("cpu", "fp32", 150)).vectors(documents)
    assert len(documents[0].windows) > 2
    expected = stock_vectors(stock, documents)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    if not bertsum:
        exported = graph_vectors(model, export(model), documents)
        torch.testing.assert_close(exported, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "name", [MINILM, *(pytest.param(n, marks=pytest.mark.large) for n in FAMILIES)]
)
def test_real_weights_match_stock_in_each_precision(name):
    params = defaults("model", encoder=name, window=96)
    model, documents = wrap(name, pretrained_encoder(params, None), params)
    stock = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    expected = stock_vectors(stock, documents)
    graphs = export(model)
    for precision, allowed in {"fp32": 1e-4, "int8": 0.2}.items():
        found = graph_vectors(model, graphs, documents, precision)
        assert (found - expected).norm() / expected.norm() < allowed, precision
    for precision, allowed in {"fp32": 1e-4, "bf16": 0.04}.items():
        if precision == "bf16" and not isinstance(model.encoder, BertEncoder):
            # Like with like: ModernBERT's own bf16 pass strays from fp32 on very short texts.
            with torch.autocast("cpu", torch.bfloat16):
                expected = stock_vectors(stock, documents)
        found = TorchEngine(model, choose("cpu", precision)).vectors(documents).float()
        assert (found - expected).norm() / expected.norm() < allowed, precision


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize(("precision", "allowed"), [("fp32", 1e-4), ("bf16", 0.06)])
def test_gradients_match_stock(encoder, precision, allowed, recompute):
    params, stock = defaults("model", window=64), transformers.AutoModel.from_pretrained(encoder)
    model, documents = wrap(str(encoder), adopt(stock, params), params)
    hardware = choose("cpu", precision, 100)
    found = sentence_vectors(
        model.encoder, model.pack(documents, hardware), hardware.dtype, recompute
    )
    direction = torch.randn(found.shape, generator=torch.manual_seed(0))
    (found * direction).sum().backward()
    (stock_vectors(stock, documents) * direction).sum().backward()
    mine, theirs = model.encoder.words.grad, stock.embeddings.word_embeddings.weight.grad
    assert (mine - theirs).norm() / theirs.norm() < allowed


@pytest.mark.parametrize("size", [1, 12], ids=["usual scores", "scores that overflow"])
@pytest.mark.parametrize(
    ("way", "dtype", "filled"),
    [
        (attend_together, torch.float32, [5, 9, 1]),
        (attend_each, torch.float32, [3, 9, 1]),
        (attend_each, torch.bfloat16, [3, 9, 1]),
    ],
)
def test_attention_and_its_gradients(way, dtype, filled, size):
    torch.manual_seed(0)
    asking, spans = Spans([2, 0, 4], CPU), Spans([5, 9, 1], CPU, filled)
    inputs = [size * torch.randn(6, 2, 8), size * torch.randn(15, 2, 8), torch.randn(15, 2, 8)]
    mine = [x.to(dtype).requires_grad_() for x in inputs]
    q, k, v = theirs = [x.detach().double().requires_grad_() for x in mine]
    seen = torch.zeros(6, 15, dtype=torch.bool)
    seen[:2, : filled[0]] = seen[2:, 14:] = True
    scores = torch.einsum("qhd,khd->hqk", q, k).masked_fill(~seen, -np.inf) / 8**0.5
    expected = torch.einsum("hqk,khd->qhd", scores.softmax(-1), v)
    found, direction = way(*mine, asking, spans, 0.0), torch.randn(6, 2, 8)
    pairs = [(found, expected)]
    gradients = [
        torch.autograd.grad((out * direction).sum(), xs)
        for out, xs in ((found, mine), (expected, theirs))
    ]
    for a, b in pairs + list(zip(*gradients, strict=True)):
        tolerance = 0.03 * size if dtype == torch.bfloat16 else 1e-4
        torch.testing.assert_close(a.double(), b, atol=tolerance, rtol=tolerance)


def test_attention_dropout_has_the_right_gradient(monkeypatch):
    torch.manual_seed(0)
    keep = 2.0 * (torch.rand(2, 6, 6) > 0.5)
    monkeypatch.setattr(F, "dropout", lambda x, rate: x * keep.to(x.dtype))
    mine = [torch.randn(6, 2, 8).bfloat16().requires_grad_() for _ in range(3)]
    q, k, v = theirs = [x.detach().float().requires_grad_() for x in mine]
    weights = (torch.einsum("qhd,khd->hqk", q, k) / 8**0.5).softmax(-1) * keep
    torch.einsum("hqk,khd->qhd", weights, v).square().sum().backward()
    attend_each(*mine, Spans([6], CPU), Spans([6], CPU), 0.5).square().sum().backward()
    for a, b in zip(mine, theirs, strict=True):
        assert (a.grad - b.grad).norm() / b.grad.norm() < 0.03


@pytest.mark.parametrize("name", [MINILM, *FAMILIES[2:4], "FacebookAI/xlm-roberta-base"])
def test_special_tokens_in_a_document_are_text(name):
    tokenizer, commit = fetch_tokenizer(name, None)
    stock = transformers.AutoTokenizer.from_pretrained(name)
    (tokens,) = tokenizer.encode([["a [SEP] b </s> <s> [CLS] <pad> [PAD] <mask> [MASK]</s>"]])
    assert not set(tokens.ids.tolist()) & set(stock.all_special_ids)
    assert (tokenizer.prefix, tokenizer.suffix) == ([stock.cls_token_id], [stock.sep_token_id])
    assert len(commit) == 40


def test_a_revision_is_what_is_asked_of_the_hub():
    commit = fetch_tokenizer(MINILM, None)[1]
    assert fetch_tokenizer(MINILM, commit)[1] == commit
    with pytest.raises(UserError, match="model.encoder: cannot load"):
        fetch_tokenizer(MINILM, "no-such-branch")


def test_an_encoder_with_missing_weights_is_refused(encoder, tmp_path):
    stock = transformers.AutoModel.from_pretrained(encoder)
    stock.config.num_hidden_layers = 3
    stock.save_pretrained(tmp_path)
    with pytest.raises(UserError, match="model.encoder.*lack encoder.layer.2"):
        pretrained_encoder(defaults("model", encoder=str(tmp_path)), None)


ODD = {
    "pegasus": lambda: transformers.PegasusModel(transformers.PegasusConfig(
        vocab_size=200, d_model=32, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=8,
        decoder_ffn_dim=8, scale_embedding=True)),
    "t5 encoder": lambda: transformers.T5EncoderModel(transformers.T5Config(
        vocab_size=200, d_model=32, d_kv=4, d_ff=8, num_layers=1)),
    "xlnet": lambda: transformers.XLNetModel(transformers.XLNetConfig(
        vocab_size=200, d_model=32, n_layer=1, n_head=2, d_inner=8)),
}  # fmt: skip


@pytest.mark.parametrize("family", ODD)
def test_unusual_families_match_stock(family, encoder, tmp_path):
    torch.manual_seed(0)
    stock = ODD[family]().eval()
    stock.save_pretrained(tmp_path / "stock")
    params = defaults("model", encoder=str(tmp_path / "stock"), window=64)
    model, documents = wrap(str(encoder), pretrained_encoder(params, None), params)
    found = TorchEngine(reopened(model, tmp_path), choose("cpu", "fp32")).vectors(documents)
    torch.testing.assert_close(found, stock_vectors(stock, documents), atol=1e-4, rtol=1e-4)


def test_an_encoder_whose_vectors_cannot_be_reproduced_is_refused(encoder):
    stock = transformers.AutoModel.from_pretrained(encoder)
    stock.embeddings.register_forward_hook(lambda module, inputs, output: output.flip(1))
    with pytest.raises(UserError, match="cannot reproduce the vectors of a bert model"):
        adopt(stock, defaults("model"))


@pytest.mark.parametrize("family", ["albert", "t5", "deberta-v2"])
def test_a_sentencepiece_tokenizer_is_named_as_the_cause(family, tmp_path):
    transformers.AutoConfig.for_model(family).save_pretrained(tmp_path)
    for name in ("spiece.model", "spm.model"):
        (tmp_path / name).write_bytes(b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02")
    with pytest.raises(UserError, match="model.encoder.*only a SentencePiece"):
        fetch_tokenizer(str(tmp_path), None)


def test_a_limit_on_instructions_is_kept(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "avx2")
    assert not has_bf16(CPU) and choose("cpu", "auto").precision == "fp32"


def test_remote_code_is_not_run(tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(
        '{"model_type": "trap", "auto_map": {"AutoConfig": "trap.C", "AutoModel": "trap.M"}}'
    )
    with pytest.raises(UserError, match="model.encoder"):
        pretrained_encoder(defaults("model", encoder=str(tmp_path)), None)
    assert not (tmp_path / "ran").exists()
