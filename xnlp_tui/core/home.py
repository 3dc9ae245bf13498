"""Where xnlp keeps what it makes."""

import os
from pathlib import Path

import platformdirs


def home(*parts: str) -> Path:
    return Path(os.environ.get("XNLP_HOME") or platformdirs.user_data_dir("xnlp"), *parts).expanduser().absolute()
