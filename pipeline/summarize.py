"""The summarize stage: from the documents at `summarize.input` to their summaries."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from extsum.common.disk import replacing
from extsum.common.errors import note
from extsum.documents.columns import Wanted
from extsum.documents.document import Document
from extsum.documents.reader import Reader
from extsum.networks.saved import load_model
from extsum.networks.scorer import Scorer
from extsum.output.summaries import as_json_line, as_text
from extsum.summarizer.api import Summarizer, text_size
from extsum.summarizer.request import Request, SelectParams
from pipeline.stage.processes import ProcessGroup, run_group
from pipeline.stage.stage import BEST, RESULTS, Stage, keep_out_of_git
from pipeline.summarizing.params import SummarizeParams

_SHOWN = 3


def summarize(stage: Stage, group: ProcessGroup) -> None:
    params = stage.params(SummarizeParams)
    keep_out_of_git(params.input)
    documents = Reader(Path(params.input), Wanted.unlabelled(params.text_column, params.id_column))
    model, tuned = load_model(BEST)
    scorer = Scorer(model, group.hardware(params.precision))
    summarizer = Summarizer(scorer, stage.params(SelectParams).policy(tuned))

    def work(mine: Sequence[Document]) -> list[tuple[str, str]]:
        summaries = summarizer.summarize_batch([d.text for d in mine], Request())
        return [
            (as_text(document.id, summary), as_json_line(document.id, summary, all_scores=False))
            for document, summary in zip(mine, summaries, strict=True)
        ]

    results = group.map(work, documents, lambda d: text_size(d.text), scorer.chunk_tokens)
    if not group.leader:
        deque(results, maxlen=0)
        return
    count, first = 0, ""
    with (
        replacing(RESULTS / "summaries", folder=True) as folder,
        (folder / "summaries.txt").open("w", encoding="utf-8") as texts,
        (folder / "summaries.jsonl").open("w", encoding="utf-8") as rows,
    ):
        for count, (text, row) in enumerate(tqdm(results, unit=" docs", disable=None), 1):
            texts.write(text)
            rows.write(row)
            first += text if count <= _SHOWN else ""
    note(f"{first}Summaries of {count:,} documents are in {RESULTS / 'summaries'}.")


if __name__ == "__main__":
    run_group("summarize", summarize)
