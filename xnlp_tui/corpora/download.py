"""Downloads a source, checks it, and leaves it in the form that the other verbs read."""

import gzip
import json
import logging
import shutil
import zipfile
from collections import defaultdict
from pathlib import Path

import pooch
import requests

from xnlp_store.atomic import replacing, scratch_folder
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import Progress, emit, notice, progress
from xnlp_tui.corpora import originals
from xnlp_tui.corpora.layout import split_file
from xnlp_tui.corpora.sources import SOURCES, Download


def fetch(name: str, folder: Path, force: bool = False) -> list[Path]:
    source = SOURCES[name]
    paths = [folder / name / file for file in source.files]
    if force or not all(path.exists() for path in paths):
        with scratch_folder(folder) as scratch:
            files = [_download(download, scratch) for download in source.downloads]
            with progress(f"Unpacking {name}"):
                if source.read:
                    _write_corpus(source.read(files), folder, name)
                else:
                    _unpack(files[0], paths)
    notice(source.credit)
    return paths


class _Bar:
    """What pooch expects of a progress bar."""

    def __init__(self, task: str) -> None:
        self.task, self.total, self.done = task, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        emit(Progress(self.task, self.done, self.total or None))

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        emit(Progress(self.task, self.done, self.total or None, finished=True))


def _download(download: Download, folder: Path) -> Path:
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(
        progressbar=_Bar(f"Downloading {download.url.rpartition('/')[2]}"), chunk_size=1 << 18
    )
    try:
        return Path(pooch.retrieve(download.url, download.checksum, path=folder, downloader=downloader))
    except requests.HTTPError as error:
        raise XnlpError(f"{download.url} answered {error.response.status_code}; try again later") from None
    except requests.RequestException as error:
        raise XnlpError(f"{download.url} could not be downloaded ({type(error).__name__}); check the network") from None
    except ValueError:
        raise XnlpError(f"{download.url} does not match its checksum, so nothing was kept; try again") from None


def _write_corpus(examples: originals.Examples, folder: Path, name: str) -> None:
    lines = defaultdict(list)
    for split, text, label in examples:
        lines[split].append(json.dumps({"text": text, "label": label}) + "\n")
    for split, some in lines.items():
        with replacing(split_file(folder, name, split)) as temporary:
            temporary.write_bytes(gzip.compress("".join(some).encode(), compresslevel=6, mtime=0))


def _unpack(path: Path, members: list[Path]) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in members:
            with archive.open(member.name) as packed, replacing(member) as temporary, temporary.open("wb") as file:
                shutil.copyfileobj(packed, file)
