"""Time the stages, the command and the API, and the work that each cannot avoid.

Run it in a project that has a trained model. It summarizes `summarize.input`, and writes only to
a temporary folder.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from extsum.metrics.tables import aligned
from pipeline.stage.params import load_params

READ = """
from pathlib import Path
from extsum.documents.columns import Wanted
from extsum.documents.reader import Reader
texts = [document.text for document in Reader(Path(sys.argv[1]), Wanted.unlabelled())]
"""
API = f"""{READ}
from extsum import Summarizer
Summarizer.load("models/best").summarize_many(texts)
"""
COMMAND = "from extsum.cli.main import main; sys.argv.insert(1, 'summarize'); main()"
STAGE = "import runpy; runpy.run_module('pipeline.{}', run_name='__main__')"
LOAD = """
import torch, tokenizers, safetensors.torch
tokenizers.Tokenizer.from_file("models/best/tokenizer.json")
[tensor.clone() for tensor in safetensors.torch.load_file("models/best/model.safetensors").values()]
"""
# Wraps the one place where the encoder runs in scoring.
ENCODER_CLOCK = """
import atexit, time
from extsum.networks.scorer import Scorer
encode, spent = Scorer._encode, [0]
def timed(*arguments):
    began = time.perf_counter()
    vectors = encode(*arguments)
    spent[0] += time.perf_counter() - began
    return vectors
Scorer._encode = timed
atexit.register(lambda: open("inner", "w").write(str(spent[0])))
"""
TOKENIZER = """
import time, tokenizers
from pathlib import Path
from pipeline.stage.prepared import read_split
tokenizer, spent = tokenizers.Tokenizer.from_file("data/prepared/setup/tokenizer.json"), 0
for split in ("train", "validation", "test"):
    texts = [" ".join(e.sentences) for e in read_split(Path("data/prepared"), split)]
    began = time.perf_counter()
    for start in range(0, len(texts), 500):
        [encoding.ids for encoding in tokenizer.encode_batch_fast(texts[start : start + 500])]
    spent += time.perf_counter() - began
open("inner", "w").write(str(spent))
"""


def timed(folder, code, *arguments):
    """Seconds in all, and those that the code itself reports."""
    inner = folder / "inner"
    inner.write_text("0")
    began = time.perf_counter()
    command = [sys.executable, "-c", f"import sys\n{code}", *arguments]
    subprocess.run(
        command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - began, float(inner.read_text())


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["summarize", "test", "preprocess"])
    parts = parser.parse_args().parts
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(name, folder)
    shutil.copytree("reports", folder / "reports")
    (folder / "data").mkdir()
    for path in [Path("models"), *Path("data").iterdir()]:
        (folder / path).symlink_to(path.resolve())
    source = load_params(Path("params.yaml"))["summarize"].input

    runs = {}
    if "summarize" in parts:
        runs["import and load only"] = LOAD
        runs["summarize: API"] = ENCODER_CLOCK + API
        runs["summarize: command"] = ENCODER_CLOCK + COMMAND
        runs["summarize: stage"] = ENCODER_CLOCK + STAGE.format("summarize")
    if "test" in parts:
        runs["test: stage"] = ENCODER_CLOCK + STAGE.format("test")
    rows = [["", "seconds", "in the encoder"]]
    for name, code in runs.items():
        took, inner = timed(folder, code, source)
        rows.append([name, took, f"{inner / took:.0%}"])
    if "preprocess" in parts:
        rows.append(["preprocess: stage", timed(folder, STAGE.format("preprocess"))[0], ""])
        rows.append(["the tokenizer alone", timed(folder, TOKENIZER)[1], ""])
    print(aligned(rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
