"""The one expected kind of error. Anything else that reaches the top is a bug."""

import os
from typing import Literal, TypeAlias

from index.library import BadQuery, CacheDamaged
from index.transcripts.files import describe

ErrorCode: TypeAlias = Literal[
    "bad_argument",
    "bad_config",
    "bad_home",
    "bad_user_data",
    "not_found",
    "ambiguous",
    "not_a_session",
    "cannot_resume",
    "semantic_off",
    "model_unavailable",
    "io_error",
]

FAILED = 1
BAD_USAGE = 2
CANCELLED = 130


class UserError(Exception):
    """A sentence that names the cause and the next step, with a code that scripts can rely on."""

    def __init__(self, code: ErrorCode, detail: str, exit_code: int | None = None, **fields: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.exit_code = exit_code or (BAD_USAGE if code in ("bad_argument", "ambiguous") else FAILED)
        self.fields = fields
        """What the JSON holds besides `error` and `detail`."""

    @property
    def document(self) -> dict[str, object]:
        return {"error": self.code, "detail": self.detail} | self.fields


EXPECTED_ERRORS = (UserError, BadQuery, OSError, UnicodeEncodeError, CacheDamaged)


def as_user_error(error: Exception) -> UserError:
    """For one of `EXPECTED_ERRORS`."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, BadQuery):
        return UserError("bad_argument", str(error))
    if isinstance(error, OSError):
        return UserError("io_error", f"{os.fsdecode(error.filename or 'A file operation failed')}: {describe(error)}.")
    if isinstance(error, UnicodeEncodeError):
        detail = f"This locale's encoding, {error.encoding}, cannot spell {error.object[:200]}. Set LC_ALL=C.UTF-8."
        return UserError("io_error", detail)
    return UserError("io_error", f"The index cannot be read ({error}). Run claude-find index --full.")


def not_a_directory(named_by: str, path: str) -> str:
    return f"{named_by} names '{path}', which is not a directory."
