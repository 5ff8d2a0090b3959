"""What a request may hold, and what a worker process makes of it."""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

from extsum.batch.work import ModelChoice, summarize_as_one, summarize_each
from extsum.common.errors import UserError
from extsum.common.settings import Section, parse
from extsum.documents.columns import Wanted
from extsum.documents.document import Document
from extsum.documents.reader import Reader
from extsum.documents.streams import extension
from extsum.output.page import articles
from extsum.output.summaries import Outcome, as_json_lines, as_row
from extsum.summarizer.api import Summarizer
from extsum.summarizer.request import Request
from extsum.text.blocks import MAX_CHARACTERS
from extsum.text.sentences import length

MAX_DOCUMENTS = 1000  # in one request

# Every option of the API but the one that names a file or a hub id.
_OPTIONS: dict[str, Any] = {
    name: (field.rebuild_annotation() | None, None)
    for name, field in Request.model_fields.items()
    if name != "tokenizer"
}
_SWITCHES: dict[str, Any] = dict.fromkeys(("all_scores", "together"), (bool, False))
Options = create_model("Options", __base__=Section, **_SWITCHES, **_OPTIONS)


class TextOrder(Options):  # type: ignore[valid-type,misc]
    """Give `text` or `texts`. A document is a string, or a list of its sentences."""

    text: str | list[str] | None = None
    texts: Annotated[list[str | list[str]], Field(max_length=MAX_DOCUMENTS)] | None = None


class FileOrder(Options):  # type: ignore[valid-type,misc]
    text_column: str | None = None
    id_column: str | None = None


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    wanted: Wanted

    def documents(self) -> list[Document]:
        """The client's name for the file gives its format, and is never opened."""
        kind = extension(Path(self.name)) + ".gz" * self.name.lower().endswith(".gz")
        if kind.startswith(".pt") or not re.fullmatch(r"\.[a-z0-9]{1,10}(\.gz)?", kind):
            raise UserError(f"{self.name}: the name must end in the file's format, such as .pdf")
        found, size = [], 0
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"upload{kind}")
            path.write_bytes(self.content)
            for document in Reader(path, self.wanted):
                document.id = document.id.replace(str(path), self.name)
                document.error = document.error and document.error.replace(str(path), self.name)
                found.append(document)
                size += length(document.text)
                if len(found) > MAX_DOCUMENTS or size > MAX_CHARACTERS:
                    raise UserError(
                        f"{self.name}: a request may hold {MAX_DOCUMENTS:,} documents, with "
                        f"{MAX_CHARACTERS:,} characters in all"
                    )
        if not found:
            raise UserError(f"{self.name} holds no documents")
        return found


@dataclass(frozen=True)
class Order:
    source: list[Document] | Upload
    request: Request
    many: bool  # whether the answer is a list, however many documents there are
    all_scores: bool
    together: bool
    as_html: bool

    def documents(self) -> list[Document]:
        return self.source.documents() if isinstance(self.source, Upload) else self.source


def _request(options: Any, tokenizer: str | None) -> Request:
    if options.tokens and not tokenizer:
        raise UserError("tokens: this server was started without --tokenizer")
    return Request.of(tokenizer=tokenizer, **{name: getattr(options, name) for name in _OPTIONS})


def text_order(body: bytes, as_html: bool, tokenizer: str | None) -> Order:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the body is not valid JSON: {getattr(error, 'msg', error)}") from None
    order = parse(TextOrder, given, "body")
    if (order.text is None) == (order.texts is None):
        raise UserError("body: give either text or texts")
    many = order.text is None
    texts: Any = order.texts if many else [order.text]
    documents = [Document(str(n), text, f"text {n}") for n, text in enumerate(texts, 1)]
    request = _request(order, tokenizer)
    return Order(documents, request, many, order.all_scores, order.together, as_html)


def _form_value(name: str, text: str) -> Any:
    """A form has only text, so a number or a switch is written as in JSON."""
    if name in ("query", "text_column", "id_column"):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def file_order(
    name: str, content: bytes, fields: dict[str, str], as_html: bool, tokenizer: str | None
) -> Order:
    order = parse(
        FileOrder, {k: _form_value(k, text) for k, text in fields.items() if text}, "form"
    )
    upload = Upload(name, content, Wanted.unlabelled(order.text_column, order.id_column))
    return Order(
        upload, _request(order, tokenizer), False, order.all_scores, order.together, as_html
    )


def _answer(order: Order, outcomes: list[Outcome]) -> bytes:
    many = order.many or len(outcomes) > 1 or bool(outcomes[0].document.cells)  # a table
    if order.together and outcomes:  # one row, which a bad document would make incomplete
        many, outcomes = False, outcomes[-1:]
    if not many and outcomes[0].error:
        raise UserError(outcomes[0].error)
    if order.as_html:
        return articles(outcomes).encode()
    rows = [as_row(outcome, order.all_scores) for outcome in outcomes]
    return as_json_lines([rows if many else rows[0]])


@dataclass(frozen=True)
class Answering:
    """Runs in a worker. It gives each order's response, or the error that stands for it."""

    model: ModelChoice

    @cached_property
    def summarizer(self) -> Summarizer:
        return self.model.load()

    def _answers(self, orders: list[Order]) -> list[bytes | Exception]:
        """The documents of all the orders share batches."""
        parts = [order.documents() for order in orders]
        apart = [
            (d, o.request)
            for o, part in zip(orders, parts, strict=True)
            if not o.together
            for d in part
        ]
        documents, requests = [d for d, _ in apart], [request for _, request in apart]
        outcomes = iter(summarize_each(self.summarizer, documents, requests))
        answers: list[bytes | Exception] = []
        for order, part in zip(orders, parts, strict=True):
            if order.together:
                own = summarize_as_one(self.summarizer, part, order.request)
            else:
                own = list(islice(outcomes, len(part)))
            answers.append(_answer(order, own))
        return answers

    def __call__(self, orders: list[Order]) -> list[bytes | Exception]:
        self.summarizer  # noqa: B018, as a model that does not load is no order's fault
        try:
            return self._answers(orders)
        except Exception as error:
            if len(orders) > 1:  # find the one at fault
                return [answer for order in orders for answer in self([order])]
            # Any other error's message may quote a document, so only its kind leaves this process.
            return [error if isinstance(error, UserError) else RuntimeError(type(error).__name__)]
