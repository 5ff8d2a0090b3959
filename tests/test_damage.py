"""Damaged files are refused by name or, if they are only a cache, made again."""

import random
import shutil

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from support import REPO

from extsum import Summarizer
from extsum.common.errors import UserError
from extsum.scoring.cache import Cache
from extsum.scoring.tensor_files import load_arrays, save_arrays

ARRAYS = {"matrix": np.arange(12, dtype=np.float32).reshape(3, 4).T, "count": np.array(7)}


def zero(path, start, end):
    data = bytearray(path.read_bytes())
    start, end = int(start * len(data)), int(end * len(data))
    data[start:end] = bytes(end - start)
    path.write_bytes(data)


@pytest.mark.parametrize("span", [(0, 0.5), (0.5, 1), (0.25, 0.75)])
@pytest.mark.parametrize("format", [1, 2, 3])
def test_half_zeroed_weights_are_refused(finished, tmp_path, format, span):
    source = (
        finished.root / "models/best" if format == 3 else REPO / f"tests/stored/format-{format}"
    )
    folder = shutil.copytree(source, tmp_path / "model")
    Summarizer.load(folder)
    zero(folder / "model.safetensors", *span)
    with pytest.raises(UserError, match="model.safetensors is missing or damaged"):
        Summarizer.load(folder)


def test_a_damaged_checkpoint_is_refused(done):
    zero(max(done.root.glob("models/checkpoints/step-*")) / "model.safetensors", 0.9, 0.91)
    with pytest.raises(UserError, match="step-.*model.safetensors is missing or damaged"):
        done.stage("validate")


@pytest.mark.parametrize("span", [(0.5, 1), (0.4, 0.6), (0.01, 0.03), (0.9, 0.905)])
def test_a_damaged_prepared_split_is_named(prepared, span):
    zero(prepared.root / "data/prepared/train.arrow", *span)
    with pytest.raises(UserError, match="train.arrow is damaged.*preprocess"):
        prepared.stage("train")


def test_arrays_come_back_from_the_same_bytes(tmp_path):
    for name in "ab":
        save_arrays(ARRAYS, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    np.testing.assert_equal(load_arrays(tmp_path / "a"), ARRAYS)


@given(st.integers(1, 56), st.integers(0, 7))
def test_any_flipped_bit_of_the_data_shows(tmp_path, from_end, bit):
    save_arrays(ARRAYS, path := tmp_path / "a")
    data = bytearray(path.read_bytes())
    data[-from_end] ^= 1 << bit
    path.write_bytes(data)
    with pytest.raises(UserError, match="checksum is wrong"):
        load_arrays(path)


def test_honest_zeros_pass_without_a_checksum(tmp_path):
    words = np.ones((1000, 64), np.float32)
    words[0] = words[-64:] = 0  # the padding token, and a vocabulary rounded up
    zeros = {"bias": np.zeros(4096, np.float32), "segments": np.zeros((2, 1024), np.float32)}
    safetensors.numpy.save_file(zeros | {"words": words}, tmp_path / "a")
    assert load_arrays(tmp_path / "a").keys() == {"bias", "segments", "words"}


def test_weights_have_their_neighbours_mode(finished):
    files = [path for path in (finished.root / "models").rglob("*") if path.is_file()]
    assert len({path.stat().st_mode for path in files}) == 1


@given(st.floats(0, 1), st.integers(1, 100_000), st.sampled_from(["zeros", "noise", "cut"]))
def test_a_damaged_cache_gives_nothing_wrong_and_fills_again(tmp_path, place, size, how):
    rng, path = random.Random(0), tmp_path / "cache.db"
    entries = {rng.randbytes(32): rng.randbytes(5000) for _ in range(40)}
    path.unlink(missing_ok=True)
    Cache(path, 10**7).update(entries, list(entries))
    data = bytearray(path.read_bytes())
    start = int(place * len(data))
    data[start : start + size] = {"zeros": bytes(size), "noise": rng.randbytes(size), "cut": b""}[
        how
    ]
    path.write_bytes(data)
    caches = [Cache(path, 10**7), Cache(path, 10**7)]  # as two processes would have
    for cache in caches * 2:
        assert all(cache.get(key) in (None, value) for key, value in entries.items())
        cache.update(entries, list(entries))
    fresh = {rng.randbytes(32): rng.randbytes(5000) for _ in range(40)}
    for _ in range(2):  # the first may be the write that finds the damage
        caches[1].update(fresh, list(fresh))
    # An index that was spoiled in silence can lose an entry here and there.
    assert sum(caches[1].get(key) == value for key, value in fresh.items()) > 20
