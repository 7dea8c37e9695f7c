"""Gemini through google-genai, with structured output."""

import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from PIL import Image

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.h264 import to_mp4
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.vlms.patience import TRANSIENT_STATUSES, NoAnswerError, Patience
from dreamavoid_gym.vlms.prompt import Clip, Part

T = TypeVar("T")

DEFAULT_MODEL = "gemini-3.6-flash"
MOST_FPS = 24
_MOST_INLINE_BYTES = 70_000_000  # A request holds 100 MB, and base64 adds a third.
_VERDICT = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "yes": {"type": "boolean"}},
    "required": ["reason", "yes"],
}


class Gemini:
    def __init__(self, name: str, patience: Patience) -> None:
        self._sdk = require_extra("google.genai", "gemini", "It needs Python 3.11 or later.")
        self._key = (os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY") or "").strip()
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise DreamAvoidError("Gemini needs a key, on one line, in the environment variable GEMINI_API_KEY.")
        self.name, self._patience = name, patience
        # The SDK's own retries stay off: they know nothing of bad replies, or of the wait that a 429 asks for.
        options = self._sdk.types.HttpOptions(timeout=max(round(1000 * patience.timeout), 1))
        self._client = self._sdk.Client(vertexai=False, api_key=self._key, http_options=options)

    def affirms(self, parts: Sequence[Part]) -> bool:
        return self.ask(parts, _VERDICT, _verdict)

    def ask(self, parts: Sequence[Part], schema: Mapping[str, Any], read: Callable[[Any], T]) -> T:
        """Return `read` of the JSON reply. If that raises a lookup, type or value error, ask again."""
        types = self._sdk.types
        contents = types.Content(role="user", parts=[self._part(part) for part in parts])
        if sum(len(part.inline_data.data) for part in contents.parts if part.inline_data) > _MOST_INLINE_BYTES:
            raise DreamAvoidError("The video is too large for one request to Gemini. Use fewer --cameras.")
        config = types.GenerateContentConfig(
            response_mime_type="application/json",
            response_json_schema=schema,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )

        def request() -> T:
            text = self._reply(contents, config)
            try:
                return read(json.loads(text))
            except (LookupError, TypeError, ValueError, RecursionError) as error:
                raise NoAnswerError(f"Gemini's reply is malformed ({self._safe(error)}).") from None

        return self._patience.retried(request)

    def _reply(self, contents: Any, config: Any) -> str:
        try:
            reply = self._client.models.generate_content(model=self.name, contents=contents, config=config)
        except self._sdk.errors.APIError as error:
            problem = f"Gemini answered {error.code}: {self._safe(error.message)}."
            if error.code in TRANSIENT_STATUSES:
                raise NoAnswerError(problem, _retry_after(error)) from None
            raise DreamAvoidError(f"{problem} Check the key, and the model's name, {self.name}.") from None
        except Exception as error:  # The errors of whichever HTTP library the SDK found, or of its parser.
            raise NoAnswerError(f"Gemini gave no reply ({type(error).__name__}: {self._safe(error)}).") from None
        if not reply.text:
            blocked = reply.prompt_feedback and reply.prompt_feedback.block_reason
            why = blocked or (reply.candidates and reply.candidates[0].finish_reason) or "no reason given"
            raise NoAnswerError(f"Gemini's reply is empty ({why}).")
        return reply.text

    def _part(self, part: Part) -> Any:
        types, file = self._sdk.types, io.BytesIO()
        if isinstance(part, str):
            return types.Part(text=part)
        if isinstance(part, Clip):  # Without the metadata, Gemini would look at one frame a second.
            video = types.Blob(data=to_mp4(part.frames, part.fps, crf=20), mime_type="video/mp4")
            return types.Part(inline_data=video, video_metadata=types.VideoMetadata(fps=min(part.fps, MOST_FPS)))
        Image.fromarray(part).save(file, "JPEG", quality=92)
        return types.Part.from_bytes(data=file.getvalue(), mime_type="image/jpeg")

    def _safe(self, said: object) -> str:
        """A server may quote the key back."""
        return ascii(str(said).replace(self._key, "[key]"))[1:-1][:300].rstrip(".")


def _verdict(reply: Any) -> bool:
    if not isinstance(reply["yes"], bool):
        raise TypeError("`yes` is neither true nor false")
    return reply["yes"]


def _retry_after(error: Any) -> str | None:
    try:
        return next(str(detail["retryDelay"]) for detail in error.details["error"]["details"] if "retryDelay" in detail)
    except (LookupError, TypeError, StopIteration):
        return getattr(error.response, "headers", {}).get("retry-after")
