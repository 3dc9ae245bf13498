"""The head that a fine-tuned model comes with, and whether its labels are the user's."""

from typing import NamedTuple

from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.labels import Labels, LabelSets
from xnlp_tui.core.spellings import reconcile
from xnlp_tui.models.pretrained.source import Source


class OwnHead(NamedTuple):
    classes: list[str]  # as the user's file spells them
    notes: list[str]


def own_head(source: Source, name: str, labels: Labels) -> OwnHead | None:
    """None for an encoder."""
    config = source.config()
    if not any(kind.endswith("ForSequenceClassification") for kind in config.get("architectures") or ()):
        return None
    named = config.get("id2label") or {number: f"LABEL_{number}" for number in range(config.get("num_labels", 2))}
    own, problem = [str(named[number]) for number in sorted(named, key=int)], config.get("problem_type")
    is_multi_label = problem == "multi_label_classification"
    if problem == "regression" or (len(own) < 2 and not is_multi_label):
        raise XnlpError(f"the model {name} gives a score and not a class; choose a classifier or an encoder")
    if is_multi_label != isinstance(labels, LabelSets):
        gives, have = ("several labels", "one") if is_multi_label else ("one label", "several")
        raise XnlpError(f"the classifier {name} gives {gives} a text, but the rows have {have}; choose an encoder")
    return _matched(own, labels, name)


def unused_head(source: Source) -> str | None:
    """Why a head that was trained with the encoder cannot be used."""
    if source.file("config_setfit.json") or source.file("model_head.pkl"):
        return "its SetFit head is a pickle, which could run code"
    if source.config("adapter_config.json").get("task_type") == "SEQ_CLS":
        return "it is an adapter that has not been merged into its model"
    return None


def _matched(own: list[str], labels: Labels, name: str) -> OwnHead:
    """Every class of the file is a label of the head: all by name, or all by number."""
    classes, numbers = set(labels.classes), [str(number) for number in range(len(own))]
    spelt, notes = reconcile(own, labels.classes, f"the labels of {name}", distinct=True, strict=False)
    if classes <= set(spelt) and len(set(spelt)) == len(own):
        return OwnHead(spelt, notes)
    if "0" in classes and classes <= set(numbers) and classes.isdisjoint(spelt):  # without 0, they may count from 1
        return OwnHead(numbers, [f"reading the classes {listing(numbers)} as the model's labels {listing(own)}"])
    unmatched = [each for each in labels.classes if each not in spelt] or labels.classes
    raise XnlpError(
        f"the classifier {name} has the labels {listing(own)}, but the file has {listing(unmatched)}; "
        "label the rows with its names or their numbers from 0, or choose an encoder"
    )
