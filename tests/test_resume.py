"""Real processes, real signals."""

import errno
import os
import random
import signal
import socket
import time

import psutil
import pytest
import torch
from support import files_of, wait_for

from extsum.common.errors import UserError, plain_errors
from extsum.common.orphans import is_alive
from pipeline.training import state
from pipeline.training.stepper import Stepper

TRAIN = ("python", "-m", "pipeline.train")
KILLS = int(os.environ.get("EXTSUM_KILLS", "4"))


def training_began(project):
    return lambda: "validation" in project.log


def gone(processes):
    return lambda: not any(map(is_alive, processes))


def test_kills_at_random_moments_change_nothing(prepared, tmp_path):
    prepared.set(train__steps=25 * KILLS, checkpoint__every_steps=3, model__dropout=0.1)
    prepared.set(train__sgd_from_epoch=4, checkpoint__metric="loss", train__schedule="plateau")
    victim = prepared.clone_to(tmp_path / "victim")
    prepared.process("train")
    rng = random.Random(0)
    for kill in range(KILLS):
        process = victim.start(*TRAIN)
        wait_for(training_began(victim))
        time.sleep(rng.random() * 0.15)
        if kill % 2:  # while the state or a checkpoint is being written
            draft = rng.choice([".resume/*/.state*.partial", ".resume/*/checkpoints/.*.partial"])
            deadline = time.monotonic() + 0.3
            while not any(victim.root.glob(draft)) and time.monotonic() < deadline:
                pass
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert "Resuming at step" in victim.process("train").stderr
    assert victim.trained() == prepared.trained()
    assert victim.curve("train").step.is_unique
    assert not any(victim.root.glob(".resume/*"))


@pytest.mark.parametrize(("number", "processes"), [(signal.SIGTERM, 1), (signal.SIGINT, 2)])
def test_a_signal_saves_first(prepared, number, processes):
    prepared.set(train__steps=10**4, checkpoint__every_epoch=False, runtime__processes=processes)
    process = prepared.start(*TRAIN)
    wait_for(lambda: "step 8/" in prepared.log)
    os.killpg(process.pid, number)
    assert process.wait(30) != 0
    assert "stopped and saved at step" in prepared.log and "Traceback" not in prepared.log
    step = prepared.log.split("saved at step ")[1].split(";")[0]
    prepared.set(runtime__processes=1)
    process = prepared.start(*TRAIN)
    try:
        wait_for(lambda: "Resuming" in prepared.log)
        assert f"Resuming at step {step}." in prepared.log
        if processes == 1:
            assert f"process {process.pid} " in prepared.process("train", ok=False).stderr
    finally:
        process.kill()


def fail_at(monkeypatch, owner, name, call, error):
    real, calls = getattr(owner, name), []

    def failing(*arguments):
        calls.append(None)
        if len(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize(
    ("owner", "name", "call", "error", "advice"),
    [
        (state, "save_weights", 4, OSError(errno.ENOSPC, "full"), "the disk is full. Free"),
        (Stepper, "step", 30, torch.OutOfMemoryError("CUDA out of memory"), "runtime.pass_tokens"),
    ],
)
def test_a_full_disk_or_memory_loses_nothing(
    prepared, finished, monkeypatch, capsys, owner, name, call, error, advice
):
    fail_at(monkeypatch, owner, name, call, error)
    with pytest.raises(SystemExit), plain_errors():
        prepared.stage("train")
    assert advice in capsys.readouterr().err
    assert prepared.stage("train").trained() == finished.trained()
    assert "Resuming at step" in capsys.readouterr().err


def test_state_is_saved_by_time_alone(prepared, monkeypatch, capsys):
    real, clock = time.monotonic, [0]
    step = Stepper.step

    def slow_step(self, batch):
        clock[0] += 3
        return step(self, batch)

    monkeypatch.setattr(time, "monotonic", lambda: real() + clock[0])
    monkeypatch.setattr(Stepper, "step", slow_step)
    fail_at(monkeypatch, Stepper, "step", 9, MemoryError())
    with pytest.raises(MemoryError):
        prepared.set(train__steps=10).stage("train")
    prepared.stage("train")
    resumed = int(capsys.readouterr().err.split("Resuming at step ")[1].split(".")[0])
    assert (8 - resumed) * 3 <= 10


def test_other_params_start_afresh_and_mention_the_old_state(prepared, monkeypatch, capsys):
    fail_at(monkeypatch, Stepper, "step", 30, MemoryError())
    with pytest.raises(MemoryError):
        prepared.stage("train")
    prepared.set(train__seed=2).stage("train")
    printed = capsys.readouterr().err
    assert "Resuming" not in printed and "holds a stopped run" in printed


def test_an_edit_during_the_run_fails_it(prepared, monkeypatch, finished):
    step = Stepper.step
    with monkeypatch.context() as patch, pytest.raises(UserError, match="train changed while"):
        patch.setattr(Stepper, "step", lambda *a: (prepared.set(train__seed=5), step(*a))[1])
        prepared.stage("train")
    assert not (prepared.root / "models/checkpoints").exists()
    monkeypatch.delattr(Stepper, "step")  # with the edit undone, no step is needed
    assert prepared.set(train__seed=1).stage("train").trained() == finished.trained()


@pytest.fixture
def exact(prepared):
    """Steps of one to three documents, so that ranks get uneven shares or none."""
    prepared.set(train__precision="fp32", model__head__dropout=0.0, train__optimizer="sgd")
    prepared.set(train__encoder_lr=0.05, train__head_lr=0.05, runtime__pass_tokens=100)
    return prepared.set(train__batch_tokens=250, train__steps=80, checkpoint__keep=0)


def assert_same_run(a, b):
    torch.testing.assert_close(a.last_weights(), b.last_weights(), atol=1e-4, rtol=1e-3)
    for name in ("train", "validation"):
        assert a.curve(name).to_numpy() == pytest.approx(b.curve(name).to_numpy(), rel=2e-3)


@pytest.mark.parametrize("victim", ["worker", "launcher"])
def test_two_processes_killed_resume_as_one(exact, tmp_path, victim):
    two = exact.clone_to(tmp_path / "two").set(runtime__processes=2)
    process = two.start(*TRAIN)
    wait_for(lambda: any(two.root.glob(".resume/*/state.safetensors")))
    workers = psutil.Process(process.pid).children()
    assert len(workers) == 2
    (workers[1] if victim == "worker" else process).kill()
    assert process.wait(45) != 0
    wait_for(gone(workers), 20)
    assert "Resuming" in two.set(runtime__processes=1).process("train").stderr
    assert_same_run(two, exact.stage("train"))


def test_two_nodes_with_disks_of_their_own(exact, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    nodes = [exact.clone_to(tmp_path / f"node{rank}") for rank in range(2)]
    options = [
        "--nnodes=2",
        "--nproc-per-node=1",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    processes = [
        node.start("torchrun", *options, f"--node-rank={rank}", "-m", "pipeline.train")
        for rank, node in enumerate(nodes)
    ]
    assert [process.wait(180) for process in processes] == [0, 0], nodes[0].log
    assert_same_run(nodes[0], exact.stage("train"))
    assert not (nodes[1].root / "models").exists()


def test_sharded_stages_repeat_and_lose_nothing(done, tmp_path):
    done.set(test__precision="fp32", summarize__precision="fp32", runtime__pass_tokens=40)
    done.set(runtime__cache_gb=0, summarize__input="data/own/test.jsonl")
    two = done.clone_to(tmp_path / "two").set(runtime__processes=2)
    for name in ("validate", "test", "summarize"):
        done.stage(name)
        two.process(name)
    one, other = files_of(done.root / "results"), files_of(two.root / "results")
    for name in ("test/test.candidate", "test/test.ids", "summaries/summaries.txt"):
        assert one[name] == other[name]
    assert two.json("reports/validate.json") == pytest.approx(
        done.json("reports/validate.json"), abs=1e-3
    )
