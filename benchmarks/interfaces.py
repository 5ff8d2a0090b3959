"""Time whole processes: the stages, the command and the API.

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


def timed(folder, code, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-c", f"import sys\n{code}", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["summarize", "test", "preprocess"])
    parts = parser.parse_args().parts
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(name, folder)
    shutil.copytree("reports", folder / "reports")
    shutil.copytree("data/prepared", folder / "data/prepared")
    for path in {Path("models"), *Path("data").iterdir()} - {Path("data/prepared")}:
        (folder / path).symlink_to(path.resolve())
    source = load_params(Path("params.yaml"))["summarize"].input

    runs = {f"{part}: stage": STAGE.format(part) for part in parts}
    if "summarize" in parts:
        runs |= {"summarize: command": COMMAND, "summarize: API": API}
    rows = [[name, timed(folder, code, source)] for name, code in runs.items()]
    print(aligned([["", "seconds"], *rows]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
