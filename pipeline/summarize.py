"""The summarize stage: from the documents at `summarize.input` to their summaries."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from pipeline.corpus.columns import Wanted
from pipeline.corpus.document import Document
from pipeline.corpus.reader import Reader
from pipeline.disk import replacing
from pipeline.errors import note
from pipeline.model.saved import load_model
from pipeline.model.scoring import Scorer
from pipeline.params import SelectParams, SummarizeParams
from pipeline.report.summaries import as_json_line, as_text
from pipeline.stage import BEST, RESULTS, Stage, keep_out_of_git
from pipeline.summarizer import Summarizer, text_size
from pipeline.text.selection import resolve
from pipeline.training.processes import Group, run_group

_SHOWN = 3


def summarize(stage: Stage, group: Group) -> None:
    params = stage.params(SummarizeParams)
    keep_out_of_git(params.input)
    documents = Reader(Path(params.input), Wanted.unlabelled(params.text_column, params.id_column))
    model, tuned = load_model(BEST)
    scorer = Scorer(model, group.hardware(params.precision))
    summarizer = Summarizer(scorer, resolve(stage.params(SelectParams), tuned))

    def work(mine: Sequence[Document]) -> list[tuple[str, str]]:
        summaries = summarizer.summarize_batch([d.text for d in mine], summarizer.policy)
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
