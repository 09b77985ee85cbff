"""Images and files that go with a prompt."""

from __future__ import annotations

import os

from ._errors import UsageError

# Not every version of Python knows these.
_TYPES = {".md": "text/markdown", ".yaml": "text/plain", ".yml": "text/plain", ".webp": "image/webp"}


class Attachment:
    """An image or a file: bytes, a path, or a URL for the provider to fetch. The type comes from the extension."""

    def __init__(
        self, source: bytes | str | os.PathLike[str], media_type: str | None = None, *, name: str | None = None
    ) -> None:
        import base64
        import mimetypes

        if isinstance(source, str) and source.startswith(("http://", "https://")):
            content = {"url": source}
            name = name or source.partition("?")[0].rpartition("/")[2]
        else:
            if not isinstance(source, (bytes, bytearray, memoryview)):
                name = name or os.path.basename(source)
                with open(source, "rb") as file:
                    source = file.read()
            content = {"data": base64.b64encode(source).decode()}
        if name and not media_type:
            media_type = _TYPES.get(os.path.splitext(name)[1].lower()) or mimetypes.guess_type(name)[0]
        if not media_type:
            raise UsageError(f"the type of {name or 'these bytes'} is not known; give Attachment a media_type")
        self._fields = {"media_type": media_type, "name": name or None, **content}

    def __repr__(self) -> str:
        # A URL may hold a signature.
        return f"Attachment(media_type={self._fields['media_type']!r}, name={self._fields['name']!r})"
