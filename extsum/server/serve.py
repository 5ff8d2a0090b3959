"""Starting and stopping the server."""

import ipaddress
import logging
import os
import socket
from contextlib import ExitStack, closing, suppress

import uvicorn

from extsum.batch.work import ModelChoice
from extsum.common.cores import usable_cores
from extsum.common.errors import Terminated, UserError, note, unwind_on_sigterm
from extsum.server.app import Lanes, create_app
from extsum.server.lanes import Lane
from extsum.server.orders import Answering
from extsum.summarizer.tokens import token_counter

TOKEN_VARIABLE = "EXTSUM_TOKEN"  # not an option, which any user of the machine could read
_GRACE_SECONDS = 20


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (token or ipaddress.ip_address(address[0]).is_loopback):
            raise UserError(
                f"--host {host} lets other machines in, so it needs a token. Put a long random "
                f"one in the environment variable {TOKEN_VARIABLE}."
            )
        return socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def serve(model: ModelChoice, host: str, port: int, workers: int, tokenizer: str | None) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if tokenizer:
        token_counter(tokenizer)  # fetched and checked now, not by the first request
    unwind_on_sigterm()
    work, cores = Answering(model), usable_cores()
    with ExitStack() as stack, suppress(Terminated):
        listener = stack.enter_context(_listen(host, port, token))
        lanes = Lanes(
            texts=stack.enter_context(closing(Lane(work, workers, cores, room=256))),
            files=stack.enter_context(closing(Lane(work, 1, cores, room=32))),
            large=stack.enter_context(closing(Lane(work, 1, cores // 2, room=8))),
        )
        lanes.texts.start()
        # An address in the access log, or a warning about a bad form, could hold a user's text.
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
        settings = uvicorn.Config(
            create_app(lanes, token, tokenizer),
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        name = f"[{host}]" if ":" in host else host
        note(f"Serving on http://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(settings).run([listener])
