"""How a model is meant to be run, from the files that sentence-transformers keeps beside it."""

import json
import re
from dataclasses import dataclass
from typing import cast

from .hub import Files

_POOLING = "1_Pooling/config.json"
_GENERAL = "config_sentence_transformers.json"
_BARE_TOKENS = 256
_PLAIN_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
# Any other setting of the transformer, or any other value, may change the vectors.
_PLAIN_SETTINGS = {
    "do_lower_case": False,
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
_OLD_POOLING_NAMES = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean"}
# The E5 models ask for their prefix on their card, and in none of their settings.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"\be5-(small|base|large)\b(?!-instruct)", re.IGNORECASE)
_E5_CARD = 'Each input text should start with "query: "'


@dataclass(frozen=True)
class Recipe:
    """Run the transformer on a text's first tokens, and take their mean or the first one."""

    first_token: bool
    most_tokens: int


def bare_recipe(files: Files) -> Recipe:
    """What saved labellers of format 1 were trained with, whatever the model's makers ask for."""
    return Recipe(bool(files.settings(_POOLING).get("pooling_mode_cls_token")), _BARE_TOKENS)


def plain_recipe(files: Files) -> Recipe | None:
    """None if the model does more than a `Recipe` can say."""
    modules = json.loads(files.text("modules.json") or "[]")
    kinds = [re.sub(r"^sentence_transformers\..*\.", "", module["type"]) for module in modules]
    if modules and (kinds not in _PLAIN_MODULES or modules[0]["path"]):
        return None
    pooling = files.settings(f"{modules[1]['path']}/config.json" if modules else _POOLING)
    modes = _pooling_modes(pooling)
    settings = files.settings("sentence_bert_config.json")
    most_tokens = settings.pop("max_seq_length", None)
    if (
        modes not in (["mean"], ["cls"])
        or not pooling.get("include_prompt", True)
        or files.settings(_GENERAL).get("truncate_dim")
        or any(value != _PLAIN_SETTINGS.get(name) for name, value in settings.items())
    ):
        return None
    most_tokens = most_tokens or (_longest_input(files) if modules else _BARE_TOKENS)
    return Recipe(modes == ["cls"], cast(int, most_tokens))


def prompt(files: Files) -> str:
    """The prefix that every text should get."""
    settings = files.settings(_GENERAL)
    if default := settings.get("default_prompt_name"):
        return cast(dict[object, str], settings["prompts"])[default]
    if not files.path("modules.json"):  # a bare model
        return ""
    is_e5 = _E5_NAME.search(files.name) or _E5_CARD in files.text("README.md")
    return _E5_PROMPT if is_e5 else ""


def _pooling_modes(pooling: dict[str, object]) -> list[object]:
    if mode := pooling.get("pooling_mode"):
        return mode if isinstance(mode, list) else [mode]
    chosen = [name for name, on in pooling.items() if on and name.startswith("pooling_mode_")]
    return [_OLD_POOLING_NAMES.get(name, name) for name in chosen] or ["mean"]


def _longest_input(files: Files) -> int:
    limits = [
        files.settings("tokenizer_config.json").get("model_max_length"),
        files.settings("config.json").get("max_position_embeddings"),
    ]
    known = [limit for limit in limits if isinstance(limit, int) and 0 < limit < 10**9]
    return min(known, default=_BARE_TOKENS)
