"""Read and validate a request's body."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cosy.errors import CosyError, first_line, quoted
from cosy.io.read.rows import Row
from cosy.io.read.sources import Reader
from cosy.tasks.task import Task

MOST_BODY_BYTES = 1_000_000
MOST_ROWS = 1000
BODY_SECONDS = 60
BODY_PAUSE_SECONDS = 10

Probability = Annotated[float, Field(ge=0, le=1)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    inputs: Any = Field(
        description="A text or a row, or a list of them.", examples=[["Wo bleibt mein Paket?"]]
    )
    top_k: Annotated[int, Field(ge=1, le=10_000)] | None = None
    min_score: Probability | None = None
    min_familiarity: Probability | None = None


async def _read_bytes(request: Request) -> bytearray:
    too_large = HTTPException(413, f"The body is over {MOST_BODY_BYTES:,} bytes. Send fewer rows.")
    if int(request.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise too_large
    content = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS), asyncio.timeout(BODY_PAUSE_SECONDS) as pause:
            async for part in request.stream():
                pause.reschedule(asyncio.get_running_loop().time() + BODY_PAUSE_SECONDS)
                content += part
                if len(content) > MOST_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        advice = (
            f"Only {len(content):,} bytes of the body came in time. Send it within {BODY_SECONDS} "
            f"seconds, with no pause of {BODY_PAUSE_SECONDS}, and check its Content-Length."
        )
        raise HTTPException(408, advice, {"Connection": "close"}) from None
    return content


async def read_body(request: Request) -> Body:
    # A browser lets any page post a form or plain text, but asks the server before it posts JSON.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        advice = "Send the header 'Content-Type: application/json', as curl --json does."
        raise HTTPException(415, advice)
    content = await _read_bytes(request)
    try:
        values = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not valid JSON ({first_line(error)}).") from None
    if not isinstance(values, dict):
        raise HTTPException(422, 'The body must be an object, such as {"inputs": "a text"}.')
    try:
        return Body.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[-1]
        key = quoted(problem["loc"][0] if problem["loc"] else "A key")
        raise HTTPException(422, f"{key}: {problem['msg']}.") from None


def read_rows(body: Body, task: Task[Any], reader: Reader) -> list[Row]:
    """Return the rows. The reader gets a list, so no string is taken for a file."""
    items = body.inputs if isinstance(body.inputs, list) else [body.inputs]
    if len(items) > MOST_ROWS:
        raise HTTPException(413, f"There are {len(items):,} rows. Send at most {MOST_ROWS:,}.")
    rows = list(reader.inputs(items))
    for row in rows:
        task.schema.example(row)
        if isinstance(row.id, list | dict):
            raise row.error("'id' must be a text or a number.")
    return rows


@contextmanager
def as_invalid_request() -> Iterator[None]:
    """Turn a `CosyError` into status 422, in the words of a request."""
    try:
        yield
    except CosyError as error:
        message = str(error).replace("rows[", "inputs[", 1)
        # A client has no flags to pass.
        raise HTTPException(422, message.partition(" If it has ")[0]) from None
