"""A tiny made-up corpus and encoder, and a project to run them in."""

import contextlib
import importlib
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ruamel.yaml import YAML

from pipeline.stage.params import load_params

REPO = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
# In every document of the corpus, and so in nothing that may be published.
MARKER = "zq7marker"
CUE = "crucially"
WORDS = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in ("vu", "lo", "ra")]


def sentence(rng, key=False):
    words = rng.sample(WORDS, rng.randint(6, 11))
    if key:
        words[::3] = [CUE] * len(words[::3])
    return " ".join(words).capitalize() + "."


def paper(rng, number):
    """The reference is the two sentences that hold the cue word."""
    keys = [sentence(rng, key=True) for _ in range(2)]
    sentences = [*keys, f"{MARKER.capitalize()} {sentence(rng).lower()}"]
    sentences += [sentence(rng) for _ in range(rng.randint(3, 14))]
    rng.shuffle(sentences)
    return {"id": f"{MARKER}-{number}", "text": " ".join(sentences), "summary": "\n".join(keys)}


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_corpus(folder, seed=0):
    rng = random.Random(seed)
    for name, count in {"train": 60, "validation": 13, "test": 11}.items():
        write_rows(folder / f"{name}.jsonl", [paper(rng, number) for number in range(count)])


def write_encoder(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "a", CUE, *WORDS]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), intermediate_size=64, **shape)).save_pretrained(
        folder
    )
    return folder


def defaults(section, **changes):
    base = load_params(REPO / "params.yaml")[section]
    return type(base).model_validate(_merged(base.model_dump(), changes))


def _merged(base, changes):
    return base | {k: base[k] | v if isinstance(v, dict) else v for k, v in changes.items()}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def files_of(folder):
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


class Project:
    def __init__(self, root, bin=BIN):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        names = {f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")}
        names |= {f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")}
        self.env = (
            os.environ | names | {"PATH": f"{bin}:{os.environ['PATH']}", "DVC_NO_ANALYTICS": "1"}
        )
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # users' stages do write bytecode

    def copy_settings(self):
        for name in ("dvc.yaml", "params.yaml"):
            shutil.copy(REPO / name, self.root)
        (self.root / "data/inbox").mkdir(parents=True)
        for sample in (REPO / "data/inbox").glob("model-written-*"):
            shutil.copy(sample, self.root / "data/inbox")
        return self

    def copy_checkout(self):
        """The source as a fresh clone has it, uncommitted work included."""
        listed = Project(REPO).run("git", "ls-files", "-co", "--exclude-standard").stdout
        for name in listed.splitlines():
            if (REPO / name).is_file():
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(REPO / name, self.root / name)
        self.run("git", "init")
        return self.commit()

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "--allow-empty", "-m", "work")
        return self

    def use_tiny(self, encoder):
        return self.set(
            data__corpus="data/own",
            model__encoder=str(encoder),
            model__pretrained=False,
            model__scratch={"layers": 2, "width": 32, "heads": 2, "feed_forward": 64},
            model__window=64,
            model__shortlist=None,
            model__head__width=16,
            model__head__feed_forward=32,
            train__batch_tokens=400,
            train__encoder_lr=0.005,
            train__head_lr=0.005,
            train__log_every=4,
            runtime__threads=1,
            runtime__device="cpu",
        )

    def clone_to(self, root):
        shutil.copytree(self.root, root)
        return Project(root)

    def set(self, **changes):
        yaml = YAML()
        params = yaml.load(self.root / "params.yaml")
        for key, value in changes.items():
            *parents, last = key.split("__")
            section = params
            for parent in parents:
                section = section[parent]
            section[last] = value
        yaml.dump(params, self.root / "params.yaml")
        return self

    def run(self, *command, ok=True, input=None):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.root,
            env=self.env,
            input=input,
            text=True,
            capture_output=True,
            timeout=900,
        )
        done.output = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, done.output
        assert "Traceback" not in done.output, done.output
        return done

    def start(self, *command):
        with (self.root.parent / f"{self.root.name}.log").open("w") as log:
            return subprocess.Popen(
                command, cwd=self.root, env=self.env, stdout=log, stderr=log, start_new_session=True
            )

    @property
    def log(self):
        """What the last `start` has printed."""
        return (self.root.parent / f"{self.root.name}.log").read_text()

    def process(self, stage, ok=True):
        return self.run("python", "-m", f"pipeline.{stage}", ok=ok)

    def stage(self, name):
        """Run a stage in this process, which spares the imports."""
        from pipeline.stage.processes import ProcessGroup
        from pipeline.stage.stage import Stage

        work = getattr(importlib.import_module(f"pipeline.{name}"), name)
        with contextlib.chdir(self.root):
            stage = Stage(name)
            alone = name in ("preprocess", "summarize")
            work(stage) if alone else work(stage, ProcessGroup(stage.runtime))
        return self

    def repro(self, *targets):
        """The stages that DVC really ran."""
        lines = self.run("dvc", "repro", *targets).stdout.splitlines()
        return {line.split(".")[-1] for line in lines if line.startswith("> python -m")}

    def json(self, name):
        return json.loads((self.root / name).read_text())

    def curve(self, name):
        import pandas as pd

        return pd.read_csv(self.root / f"reports/curves/{name}.tsv", sep="\t")

    def trained(self):
        """Everything that the train stage wrote."""
        reports = files_of(self.root / "reports")
        kept = {k: v for k, v in reports.items() if k.startswith(("curves", "train"))}
        return files_of(self.root / "models/checkpoints") | kept

    def last_weights(self):
        from safetensors.torch import load_file

        return load_file(max(self.root.glob("models/checkpoints/step-*")) / "model.safetensors")
