"""Streaming summaries to standard output."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from tempfile import TemporaryFile

from tqdm import tqdm

from extsum.common.chunks import by_budget
from extsum.common.errors import UserError, note
from extsum.documents.document import Document
from extsum.output.summaries import as_json_line, as_text
from extsum.selection.select import Policy
from extsum.summarizer.api import Summarizer, text_size
from extsum.summarizer.request import Request
from extsum.summarizer.summary import Summary


def _summaries(
    summarizer: Summarizer, request: Request, documents: Iterable[Document]
) -> Iterator[tuple[str, Summary]]:
    cut = 0
    # A bar would run into the summaries where both go to the terminal.
    with tqdm(unit=" docs", delay=2, disable=sys.stdout.isatty() or None) as bar:
        for chunk in by_budget(documents, lambda d: text_size(d.text), summarizer.chunk_tokens):
            summaries = summarizer.summarize_batch([document.text for document in chunk], request)
            yield from zip((document.id for document in chunk), summaries, strict=True)
            sys.stdout.flush()
            bar.update(len(chunk))
            cut += sum(summary.tokens_cut for summary in summaries)
    if cut:
        note(f"This model's caps left {cut:,} tokens unread.")


def _print_page(results: Iterable[tuple[str, Summary]], policy: Policy) -> None:
    from extsum.output.page import Shown, render

    # A browser shows half a page as if it were whole, so nothing is printed until it is.
    with TemporaryFile("w+", encoding="utf-8") as page:
        page.writelines(render("Summaries", f"{policy}.", (Shown(*pair) for pair in results)))
        page.seek(0)
        shutil.copyfileobj(page, sys.stdout)


def print_summaries(
    summarizer: Summarizer,
    request: Request,
    readers: Iterable[Iterable[Document]],
    format: str,
    all_scores: bool,
) -> None:
    results = _summaries(summarizer, request, chain.from_iterable(readers))
    first = list(islice(results, 2))
    if not first:
        raise UserError("the input holds no documents")
    if format == "html":
        _print_page(chain(first, results), request.policy(summarizer.policy))
    elif format == "text" and len(first) == 1:
        print(first[0][1])
    else:
        try:
            for id, summary in chain(first, results):
                jsonl = format == "jsonl"
                print(
                    as_json_line(id, summary, all_scores) if jsonl else as_text(id, summary), end=""
                )
        except (Exception, KeyboardInterrupt):
            # No JSON, so that a program which ignores the exit status still notices.
            print("INCOMPLETE: extsum stopped here, before the end of its input")
            raise
