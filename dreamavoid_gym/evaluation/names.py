"""Users' task and method names as file names."""

import hashlib
from urllib.parse import quote

MAX_NAME_LENGTH = 500  # A page repeats each name hundreds of times.
MAX_FILE_NAME = 255


def file_name(name: str) -> str:
    """Return one part of a path, which is never that of another name or of a parent folder."""
    spelled = quote(name, safe="", errors="surrogatepass")
    if len(spelled) > MAX_FILE_NAME:  # As 29 Chinese letters are.
        return f"{spelled[:100]}+{hashlib.sha256(spelled.encode()).hexdigest()[:16]}"
    return f"+{spelled}" if spelled in ("", ".", "..") else spelled
