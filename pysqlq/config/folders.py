"""What keeps a relative path to one meaning, however the process changes folder afterwards."""

import os
from pathlib import Path


class AnchoredUrl(str):
    """A URL as it was written, and the folder that a relative path in it starts from.

    The text is left alone, since an integration knows its own database by it, and a folder's name may not fit in a URL.
    """

    folder: Path


def current_folder() -> Path:
    try:
        return Path(os.getcwd())
    except FileNotFoundError:  # The folder has been deleted, which need not matter to a client.
        return Path()


def anchored(url: str, folder: Path) -> str:
    """A URL that already has a folder keeps it."""
    if isinstance(url, AnchoredUrl):
        return url
    made = AnchoredUrl(url)
    made.folder = folder
    return made
