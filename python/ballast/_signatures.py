"""The arguments and the docstring of a job's function, from its descriptor."""

import inspect
import textwrap
from functools import cache
from typing import Any

from ballast._catalogue import Flag, Method, Option, Trait, Type, jobs

# Options that the package sets itself.
HIDDEN = {"plan-only", "plots"}

_NEEDS_Y = Trait.NEEDS_LABELS | Trait.NEEDS_CONTINUOUS_LABELS

# Each argument that holds data, the traits that call for it, and its help.
_DATA = {
    "model": (Trait.NEEDS_MODEL | Trait.TAKES_MODEL, "a Model, from train or load"),
    "X": (
        Trait.NEEDS_TABLE,
        "the rows: an array, a frame, an Arrow table, a sparse matrix or lists",
    ),
    "y": (_NEEDS_Y | Trait.TAKES_LABELS, "the label, or the source, of each row"),
    "X_target": (Trait.NEEDS_TARGET | Trait.TAKES_TARGET, "the target's rows, or the queries"),
    "y_target": (Trait.TAKES_GROUPS, "the class of each of the target's rows"),
    "group": (Trait.TAKES_GROUPS, "the source of each row"),
    "expect": (
        Trait.TAKES_GROUPS,
        "a number for each row, whose mean over the target is estimated",
    ),
    "weight": (Trait.TAKES_WEIGHTS, "weights that the rows already have"),
    "target_weight": (Trait.TAKES_WEIGHTS, "those of the target's rows"),
    "fold_by": (Trait.TAKES_FOLD_KEYS, "rows with one value are held out together"),
    "target_fold_by": (Trait.TAKES_FOLD_KEYS, "the same for the target's rows"),
    "time": (Trait.TAKES_TIMES, "each row's time; later rows are held out than are fitted on"),
    "split": (Trait.TAKES_SPLIT, "true for the rows to resample; the others pass through"),
    "categorical": (Trait.NEEDS_TABLE, "columns that are categories, by position or by name"),
    "continuous": (
        Trait.TAKES_CONTINUOUS_LABELS,
        "true if `y` is a quantity, though its values are whole",
    ),
}
_RUNNING = {
    "n_jobs": "threads; by default all cores, or fewer for few rows. It changes no result",
    "comm": "a communicator of mpi4py, in place of threads; each rank passes its own rows",
    "progress": "whether to show progress; by default in terminals and notebooks",
}
_DRY_RUN = "only estimate memory and time, in the summary"
_HARD = "without a model: the one column holds classes; by default if it is text or whole numbers"
# What scikit-learn, imbalanced-learn, hep_ml and ADAPT call an argument.
_ELSEWHERE = {
    "random_state": "seed",
    "sampling_strategy": "strategy",
    "sample_weight": "weight",
    "original_weight": "weight",
    "k_neighbors": "k",
    "n_neighbors": "k",
    "Xt": "X_target",
    "target": "X_target",
    "learner": "method",
    "method": "methods",
}
_ANNOTATIONS = {Type.SWITCH: "bool", Type.INTEGER: "int", Type.REAL: "float", Type.LIST: "Any"}


def options_of(job: Method) -> dict[str, list[tuple[Method, Option]]]:
    """By keyword: each method that declares the option, with its declaration."""
    found: dict[str, list[tuple[Method, Option]]] = {}
    for owner, option in job.walk():
        if option.name not in HIDDEN and (owner, option) not in found.get(option.keyword, ()):
            found.setdefault(option.keyword, []).append((owner, option))
    return found


def data_of(job: Method) -> list[str]:
    names = [name for name, (traits, _) in _DATA.items() if job.traits & traits]
    return [name for name in names if "X_target" in names or not name.startswith("target_")]


def _positional(job: Method) -> dict[str, bool]:
    """Those that go without their names, and whether each is required."""
    traits, order = job.traits, {}
    if traits & Trait.NEEDS_MODEL:
        order["model"] = True
    order |= {option.keyword: True for option in job.options if option.flags & Flag.OPERAND}
    required = {
        "X": not traits & Trait.TAKES_NO_FEATURES,
        "y": bool(traits & _NEEDS_Y),
        "X_target": bool(traits & Trait.NEEDS_TARGET),
    }
    data = [name for name in required if name in data_of(job)]
    return order | {name: required[name] for name in sorted(data, key=lambda n: not required[n])}


@cache
def required_of(name: str) -> list[str]:
    return [each for each, required in _positional(jobs()[name]).items() if required]


def _annotation(declared: list[tuple[Method, Option]]) -> str:
    option = declared[0][1]
    text = _ANNOTATIONS.get(option.type, "str")
    if option.type == Type.TEXT or text == "Any":
        return "Any"
    mixed = option.type in (Type.INTEGER, Type.REAL) and option.words
    numbered = option.type == Type.CHOICE and any(o.words[0].isdigit() for _, o in declared)
    return f"{text} | str | None" if mixed else "str | int | None" if numbered else f"{text} | None"


def signature_of(job: Method) -> inspect.Signature:
    def parameter(name: str, annotation: str, required: bool | None = None) -> inspect.Parameter:
        by_name = inspect.Parameter.KEYWORD_ONLY
        kind = by_name if required is None else inspect.Parameter.POSITIONAL_OR_KEYWORD
        default: Any = inspect.Parameter.empty if required else None
        return inspect.Parameter(name, kind, default=default, annotation=annotation)

    positional = _positional(job)
    keywords = dict.fromkeys(data_of(job), "Any")
    keywords |= {name: _annotation(declared) for name, declared in options_of(job).items()}
    keywords |= {"n_jobs": "int | None", "comm": "Any", "progress": "bool | None"}
    if job.traits & Trait.NEEDS_TABLE:
        keywords["dry_run"] = "bool | None"
    first = [parameter(n, keywords[n].removesuffix(" | None"), r) for n, r in positional.items()]
    return inspect.Signature(
        first
        + [parameter(name, text) for name, text in keywords.items() if name not in positional],
        return_annotation="Model" if job.name == "train" else "Result",
    )


def bind(
    name: str, signature: inspect.Signature, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    known = signature.parameters
    for keyword in (each for each in keywords if each not in known):
        hint = f"; use `{_ELSEWHERE[keyword]}`" if _ELSEWHERE.get(keyword) in known else ""
        raise TypeError(f"{name}() got an unexpected keyword argument {keyword!r}{hint}")
    try:
        given = signature.bind(*arguments, **keywords).arguments
        if len(getattr(given.get("methods"), "shape", ())) > 1:
            raise TypeError('the method, such as "smote", comes before the rows')
    except TypeError as error:
        first = [each.name for each in known.values() if each.kind != each.KEYWORD_ONLY]
        raise TypeError(f"{name}({', '.join(first)}, *, ...): {error}") from None
    return given


def _option_help(job: Method, declared: list[tuple[Method, Option]]) -> list[str]:
    owners: dict[str, list[str]] = {}
    for owner, option in declared:
        words = f" ({', '.join(option.words)})" if option.words else ""
        default = f"; default {option.fallback}" if option.fallback else ""
        owners.setdefault(option.help + words + default, []).append(owner.name)
    lines = [
        text if names == [job.name] else f"{', '.join(names)}: {text}"
        for text, names in owners.items()
    ]
    return lines + [f"- {method.name}: {method.summary}" for method in declared[0][1].methods]


def docstring_of(job: Method) -> str:
    helps = {name: [_DATA[name][1]] for name in data_of(job)}
    helps |= {name: _option_help(job, declared) for name, declared in options_of(job).items()}
    helps |= {name: [text] for name, text in (_RUNNING | {"dry_run": _DRY_RUN}).items()}
    if job.name == "evaluate":
        helps["hard"] = [_HARD]
    lines = [f"{job.summary[0].upper()}{job.summary[1:]}.", "", "Parameters", "----------"]
    for name in signature_of(job).parameters:
        lines.append(name)
        for text in helps[name]:
            lines += textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="      ")
    return "\n".join(lines)
