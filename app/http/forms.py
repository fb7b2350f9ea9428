"""Files in a multipart request, with the settings for reading them."""

from fastapi import UploadFile
from pydantic import Field

from app.formats import ReadOptions

LONGEST_NAME = 200  # characters. The end is kept, since it has the extension


class FilesForm(ReadOptions):
    file: list[UploadFile] = Field(max_length=10, description="Repeat it for a PLINK set or a marker map")

    @property
    def options(self) -> ReadOptions:
        """The settings for reading, without the files."""
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))

    @property
    def names(self) -> list[str]:
        """The files' names, printable and of a bounded length."""
        return ["".join(filter(str.isprintable, file.filename or "file"))[-LONGEST_NAME:] for file in self.file]
