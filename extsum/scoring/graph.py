"""Running an encoder model's exported graphs on ONNX Runtime. Imports no torch.

The graphs hold no weights. They name them, and get them from the model's own file as it loads.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from extsum.common.disk import digest, replacing
from extsum.scoring.cache import Cache, Lookup, identity
from extsum.scoring.encoded import EncoderScorer, Layout, Outputs
from extsum.scoring.features import features, head_parts
from extsum.scoring.saved import WEIGHTS_FILE, SavedModel, opening
from extsum.scoring.tensor_files import load_arrays, save_arrays
from extsum.scoring.tokenizer import load_tokenizer
from extsum.scoring.windows import Windowed
from extsum.scoring.word_rows import TOKEN_OUTPUTS

GRAPHS_FILE = "graphs.safetensors"
# Added to a matrix's name, for the two arrays that stand for it in int8.
LEVELS, SCALES = ":levels", ":scales"
# Without VNNI, x86 adds two products of 8-bit numbers in 16 bits. 2 * 255 * 64 just fits, so with
# weights this small every processor gets the same sums.
_TOP_LEVEL = 64
_PASS_TOKENS = 4096  # for each thread


@dataclass(frozen=True)
class Graph:
    onnx: bytes
    weights: list[str]  # the names of those it needs


@dataclass(frozen=True)
class Graphs:
    fp32: Graph  # the encoder, from one window to its pooled tokens' vectors and any outputs
    int8: Graph  # the same, with 8-bit products
    head: Graph  # from one document's sentence vectors to their logits
    auto: str = "fp32"  # int8, once that has been seen to keep the model's scores

    def save(self, folder: Path) -> None:
        parts = asdict(self)
        content = {name: parts[name].pop("onnx") for name in ("fp32", "int8", "head")}
        content["index"] = json.dumps(parts).encode()
        with replacing(folder / GRAPHS_FILE) as draft:
            save_arrays({k: np.frombuffer(v, np.uint8) for k, v in content.items()}, draft)

    @classmethod
    def load(cls, folder: Path) -> "Graphs":
        with opening(folder / GRAPHS_FILE) as path:
            content = {name: array.tobytes() for name, array in load_arrays(path).items()}
            index = json.loads(content.pop("index"))
            graphs = {name: Graph(onnx, **index[name]) for name, onnx in content.items()}
            return cls(**graphs, auto=index["auto"])


def _quantized(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """From (outputs, inputs) to levels of (inputs, outputs), and a scale for each output."""
    scales = np.abs(matrix).max(1).clip(min=1e-12) / _TOP_LEVEL
    levels = np.rint(matrix / scales[:, None]).astype(np.int8)
    return {LEVELS: np.ascontiguousarray(levels.T), SCALES: scales}


def import_runtime() -> Any:
    # Its official builds report to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


class _Session:
    def __init__(self, graph: Graph, weights: Mapping[str, np.ndarray]) -> None:
        runtime, arrays = import_runtime(), dict(weights)
        for matrix in (n.removesuffix(LEVELS) for n in graph.weights if n.endswith(LEVELS)):
            arrays |= {matrix + part: array for part, array in _quantized(weights[matrix]).items()}
        values = [runtime.OrtValue.ortvalue_from_numpy(arrays[name]) for name in graph.weights]
        options = runtime.SessionOptions()
        options.add_external_initializers(graph.weights, values)  # which it copies
        options.intra_op_num_threads = 1  # a window to each thread beats all threads on each window
        options.enable_mem_pattern = False  # it would keep a plan for every length
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        self._session = runtime.InferenceSession(graph.onnx, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.outputs = len(self._session.get_outputs())

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """A graph takes only the inputs that its model uses."""
        return self._session.run(None, {name: inputs[name] for name in self._inputs})


class GraphEngine:
    """Each window runs alone, so even in int8 its vectors depend on nothing beside it."""

    def __init__(
        self,
        graphs: Graphs,
        weights: Mapping[str, np.ndarray],
        precision: str,
        threads: int,
        cache: Cache | None = None,
    ) -> None:
        self.precision = graphs.auto if precision == "auto" else precision
        self.pass_tokens = threads * _PASS_TOKENS
        self._graphs, self._weights, self._threads, self._cache = graphs, weights, threads, cache
        self._encoder = _Session(getattr(graphs, self.precision), weights)
        self._head = _Session(graphs.head, weights)
        self._by_token = self._encoder.outputs > 1
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return GraphEngine, (self._graphs, self._weights, self.precision, self._threads)

    @property
    def _pool(self) -> ThreadPoolExecutor:
        # By process, since a forked child has its parent's pool but none of its threads.
        return self._pools.setdefault(os.getpid(), ThreadPoolExecutor(self._threads))

    @cached_property
    def _identity(self) -> bytes:
        graph = getattr(self._graphs, self.precision)
        facts = [import_runtime().__version__, digest(Path(__file__))]
        used = (self._weights[name] for name in self._graphs.fp32.weights)
        return identity(facts, chain([np.frombuffer(graph.onnx, np.uint8)], used))

    def _window(self, columns: np.ndarray) -> tuple[np.ndarray, ...]:
        """Its sentences' places in `read`, the sum of each one's pooled tokens, and any outputs."""
        ids, segments, owners = columns
        rows = np.flatnonzero(owners >= 0)
        hidden, *outputs = self._encoder(ids=ids, segments=segments, rows=rows)  # (rows, ...)
        places, starts = np.unique(owners[rows], return_index=True)
        return places, np.add.reduceat(hidden, starts), *outputs

    def _encode(self, document: Windowed) -> Callable[[], np.ndarray]:
        """Starts on its windows. What it returns waits for one flat array, as the cache keeps it.

        That has any outputs of the tokens, then the (sentences read, width) vectors.
        """
        columns = np.array([document.ids, document.segments, document.owners], np.int64)
        windows = np.split(columns, np.cumsum(document.windows[:-1], dtype=int), axis=1)
        running = self._pool.map(self._window, windows)

        def encoded() -> np.ndarray:
            places, sums, *outputs = map(np.concatenate, zip(*running, strict=True))
            # A sentence longer than a window has a sum from each.
            totals = np.add.reduceat(sums, np.unique(places, return_index=True)[1])
            vectors = totals / document.pooled[:, None].astype(np.float32)
            return np.concatenate([*outputs, vectors], axis=None)

        return encoded

    def _judge(self, document: Windowed, encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        split = self._by_token * TOKEN_OUTPUTS * document.pooled.sum()
        vectors, own = encoded[split:].reshape(len(document.read), -1), features(document)
        logits = [
            self._head(vectors=vectors[part], positions=part, features=own[part])[0]
            for part in head_parts(document)
        ]
        return np.concatenate(logits), encoded[:split].reshape(-1, TOKEN_OUTPUTS)

    def start(self, documents: Sequence[Windowed]) -> Callable[[], Outputs]:
        lookup = Lookup(self._cache, lambda: self._identity, documents)
        running = list(map(self._encode, lookup.missing))

        def outputs() -> Outputs:
            new = [encoded() for encoded in running]
            lookup.keep(new)
            every = lookup.merged(new, lambda stored: stored.view(np.float32))
            logits, tokens = map(
                np.concatenate, zip(*map(self._judge, documents, every), strict=True)
            )
            return Outputs(logits, tokens if self._by_token else None)

        return outputs


def has_graphs(saved: SavedModel) -> bool:
    return (saved.folder / GRAPHS_FILE).exists()


def graph_scorer(
    saved: SavedModel, graphs: Graphs, precision: str, threads: int, cache: Cache | None
) -> EncoderScorer:
    tokenizer = load_tokenizer(saved.shared)
    with opening(saved.folder / WEIGHTS_FILE):
        engine = GraphEngine(graphs, saved.weights(), precision, threads, cache)
    layout = Layout(saved.params, tokenizer, saved.setup, saved.light())
    return EncoderScorer(layout, engine)
