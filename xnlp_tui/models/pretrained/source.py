"""Where a pretrained model's files are, and exactly which version of them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from xnlp_tui.core.errors import XnlpError, require
from xnlp_tui.core.files import file_hash

_MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")


class Source(NamedTuple):
    name: str  # on the hub, or a folder's absolute path
    revision: str  # a commit, or a hash of the folder's files

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def loading(self) -> dict[str, Any]:
        """The arguments that load this version."""
        if self.is_folder and not Path(self.name).is_dir():
            raise XnlpError(f"the model's folder {self.name} is gone; put it back, or train again")
        if self.is_folder and find_source(self.name) != self:
            raise XnlpError(f"the model in {self.name} has changed since the run was made; train again")
        return {"trust_remote_code": False, "revision": None if self.is_folder else self.revision}

    def own_labels(self) -> list[str] | None:
        """Those of its head, if it is a fine-tuned classifier."""
        with refusing(self.name):
            config = json.loads(_config_file(self.name, self.revision).read_bytes())
        if not any(kind.endswith("ForSequenceClassification") for kind in config.get("architectures") or ()):
            return None
        labels = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}  # transformers leaves out its default
        if len(labels) < 2 or config.get("problem_type") not in (None, "single_label_classification"):
            raise XnlpError(f"the model {self.name} is for regression or several labels a text, which is not supported")
        return [str(labels[number]) for number in sorted(labels, key=int)]


def find_source(name: str) -> Source:
    require("sentence_transformers", "pretrained", f"the model {name}")
    if not (folder := Path(name)).is_dir():
        with refusing(name):
            return Source(name, _config_file(name, None).parent.name)
    if not (folder / "config.json").is_file():
        raise XnlpError(f"{name} holds no config.json; give the folder that `save_pretrained` wrote")
    files = (path for pattern in ("*", "[0-9]*/*") for path in sorted(folder.glob(pattern)))  # modules are numbered
    hashes = "".join(file_hash(path) for path in files if path.suffix in _MODEL_FILES and path.is_file())
    return Source(str(folder.resolve()), hashlib.sha256(hashes.encode()).hexdigest())


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (XnlpError, MemoryError):
        raise
    except Exception as error:  # the hub, the tokenizers and each format of weights have exceptions of their own
        if "trust_remote_code" in str(error):
            raise XnlpError(f"the model {name} needs code of its own, which xnlp never runs; choose another") from None
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise XnlpError(f"the model {name} cannot be loaded ({cause}); check its name, or give its folder") from None


def _config_file(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    return (
        Path(name, "config.json")
        if Path(name).is_dir()
        else Path(hf_hub_download(name, "config.json", revision=revision))
    )
