"""How a command declares its options, and the options that several commands share.

An option is a field of an `Options` struct, annotated with its help text and, where the type does
not imply it, its `Syntax`. Every value goes through the parser of its field, so that Python and
the command line accept the same values.
"""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from numbers import Real
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Self,
    TypeAliasType,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import msgspec

from uttprep.errors import UsageError, format_option_name


class Syntax(NamedTuple):
    metavar: str | None = None
    parse: Callable[[str], object] | None = None
    """Raises ValueError for an invalid value, and must accept the text of its own result."""
    separator: str | None = None
    """Joins the items of a list. A `Sequence` field without one is a repeatable option."""
    choices: Sequence[str] = ()
    quote: Callable[[str], str] = str
    """Escapes the separator in an item of a list."""


def parse_boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


def create_number_parser[Number: (int, float)](
    convert: Callable[[str], Number], is_valid: Callable[[Number], bool], expected: str
) -> Callable[[str], Number]:
    def parse_number(text: str) -> Number:
        try:
            if math.isfinite(number := convert(text)) and is_valid(number):
                return number
        except ValueError, OverflowError:
            pass
        raise ValueError(f"expected {expected}, not {text!r}")

    return parse_number


def parse_printable(text: str) -> str:
    if not text.replace("\t", "").isprintable():
        raise ValueError(f"{text!r} has a line break or a control character")
    return text


parse_integer = create_number_parser(int, lambda _: True, "an integer")
parse_count = create_number_parser(int, lambda n: n >= 1, "an integer of 1 or more")
parse_non_negative = create_number_parser(
    float, lambda n: n >= 0, "a number of 0 or more, such as 0.5"
)
_PARSERS: dict[type, Callable[[str], object]] = {
    bool: parse_boolean,
    int: parse_integer,
    float: parse_non_negative,
}


class Field(NamedTuple):
    """An option or an operand, as its annotation describes it."""

    name: str
    default: Any
    help: str
    syntax: Syntax
    is_repeatable: bool

    @property
    def is_boolean(self) -> bool:
        return self.syntax.parse is parse_boolean

    @property
    def default_text(self) -> str:
        return format_value(self.default) if isinstance(self.default, str | Real) else ""

    @property
    def metavar(self) -> str:
        if self.syntax.metavar:
            return self.syntax.metavar
        if self.syntax.choices:
            return "{" + ",".join(self.syntax.choices) + "}"
        return "true|false" if self.is_boolean else self.name.upper()

    def parse_text(self, text: str) -> Any:
        if (choices := self.syntax.choices) and text not in choices:
            raise ValueError(f"invalid choice: {text!r} (choose from {', '.join(choices)})")
        return (self.syntax.parse or str)(text)

    def format_texts(self, value: object) -> list[str]:
        """A Python value as on the command line: one text, unless the field is repeatable."""
        separator = self.syntax.separator
        if not (isinstance(value, list | tuple) and (separator or self.is_repeatable)):
            return [format_value(value)]
        texts = [self.syntax.quote(format_value(item)) for item in value]
        return [separator.join(texts)] if separator else texts

    def convert_value(self, value: object) -> Any:
        """The validated form of a Python value. None stands for the default."""
        if self.default is not msgspec.NODEFAULT and (value is None or value is self.default):
            return self.default
        try:
            values = list(map(self.parse_text, self.format_texts(value)))
        except ValueError as error:
            raise UsageError(f"{self.name}: {error}") from None
        return values if self.is_repeatable else values[0]


def format_value(value: object) -> str:
    """A Python value as it is typed on the command line."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, str | Real):
        raise ValueError(f"expected a string, a number or a path, not {value!r}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _walk_annotation(annotation: Any) -> Iterator[Any]:
    """The metadata and the member types of `annotation`, outermost first."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from _walk_annotation(annotation.__value__)
    elif origin is Annotated:
        yield from reversed(arguments[1:])
        yield from _walk_annotation(arguments[0])
    elif origin is Literal:
        yield Syntax(choices=arguments)
    elif origin in (Union, Sequence):
        yield origin
        for argument in arguments:
            yield from _walk_annotation(argument)
    else:
        yield annotation


def create_field(name: str, annotation: Any, default: object = msgspec.NODEFAULT) -> Field:
    parts = list(_walk_annotation(annotation))
    help_text = next((part for part in parts if isinstance(part, str)), "")
    syntax = next((part for part in parts if isinstance(part, Syntax)), Syntax())
    parse = syntax.parse or next((_PARSERS[type_] for type_ in _PARSERS if type_ in parts), None)
    syntax = syntax._replace(parse=parse)
    if default is msgspec.NODEFAULT and type(None) in parts:
        default = None  # An optional operand
    is_repeatable = Sequence in parts and not syntax.separator
    return Field(name, default, help_text, syntax, is_repeatable)


@cache
def list_fields(options_type: type[Options]) -> list[Field]:
    fields = msgspec.structs.fields(options_type)
    return [create_field(field.name, field.type, field.default) for field in fields]


def map_option_names(options_type: type[Options]) -> dict[str, Field]:
    """The fields by their names with dashes."""
    return {format_option_name(field.name): field for field in list_fields(options_type)}


class _MultipleInheritance(msgspec.StructMeta):
    """A struct can have only one base with fields, so the fields of the others are copied."""

    def __new__(cls, name: str, bases: tuple[Any, ...], namespace: dict[str, Any]) -> Any:
        for base in bases[1:]:
            fields = msgspec.structs.fields(base)
            copied = {field.name: field.default for field in fields}
            copied["__annotations__"] = {field.name: field.type for field in fields}
            bases = (cls(name, bases[:1], copied),)
        return super().__new__(cls, name, bases, namespace, kw_only=True)


@dataclass_transform(kw_only_default=True)
class Options(msgspec.Struct, metaclass=_MultipleInheritance):
    """The options of a command. Construction validates them, and raises UsageError."""

    def __post_init__(self) -> None:
        for field in list_fields(type(self)):
            setattr(self, field.name, field.convert_value(getattr(self, field.name)))
        self.check_conflicts()

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Ignores the keys that are not fields."""
        return cls(**{name: values[name] for name in cls.__struct_fields__ if name in values})

    def _replace(self, **changes: object) -> Self:
        return msgspec.structs.replace(self, **changes)

    def check_conflicts(self) -> None:
        """Raise UsageError for values that are invalid together. It must read no data."""

    def check_range(self, quantity: str) -> None:
        """Reject a `min_QUANTITY` that is above `max_QUANTITY`."""
        names = f"min_{quantity}", f"max_{quantity}"
        low, high = (getattr(self, name) for name in names)
        if low is not None and high is not None and low > high:
            low_name, high_name = map(format_option_name, names)
            raise UsageError(f"{low_name} {low:g} is more than {high_name} {high:g}")


type PathArgument = str | os.PathLike[str]
type Source = Annotated[PathArgument, "data directory to read"]
type Destination = Annotated[PathArgument, "data directory to write"]

type RunDirectory = Annotated[PathArgument, "the --out directory of `uttprep run`"]

type File = Annotated[str | Path, Syntax("FILE", Path)]
"""Becomes a Path, so that the stage is rebuilt when the content of the file changes."""
type Count = Annotated[int, Syntax("N", parse_count)]
type Seconds = Annotated[float, Syntax("SECONDS")]
type Names = Annotated[str, Syntax('"NAME ..."')]

type Vocab = Annotated[File | None, "a word list, a lexicon.txt or a words.txt"]
type Delimiter = Annotated[str, "written between tokens", Syntax("TEXT", parse_printable)]
type JobCount = Annotated[
    Count | None, "number of parallel jobs; by default, as many as there are cores and work for"
]


class StageOptions(Options):
    force: Annotated[
        bool, "if a rebuild would overwrite edits in DST, back them up beside it and continue"
    ] = False


class FallibleOptions(StageOptions):
    """The options of a stage that calls `fail_utterance`."""

    on_error: Annotated[
        Literal["stop", "skip"], "on bad utterances, stop, or list them in `dropped` and continue"
    ] = "stop"


class JobOptions(FallibleOptions):
    """The options of a stage that calls `run_jobs`."""

    nj: JobCount = None
    cmd: Annotated[
        str,
        'the job runner: local, "sbatch [options]", or a Kaldi runner such as '
        '"utils/slurm.pl --mem 2G"',
    ] = "local"
