"""A script's function as a typed Python function and as a program."""

import sys
from collections.abc import Callable, Sequence
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any, Concatenate, Protocol, cast, overload

from msgspec import NODEFAULT

from uttprep.cli.parser import Parser
from uttprep.errors import DataError, UsageError, format_os_error
from uttprep.options import Options, create_field, list_fields
from uttprep.program import run_reporting_errors


class Script[**Parameters, Result]:
    """Called with operands and keyword options; `main` takes the same from the command line."""

    def __init__(
        self, function: Callable[..., Result], options_type: type[Options], order: Sequence[str]
    ) -> None:
        update_wrapper(self, function)
        self.name = function.__name__
        if self.name == "run_command":
            self.name = Path(function.__code__.co_filename).stem
        self.__doc__ = function.__globals__["__doc__"]
        self.options_type = options_type
        self._function = function
        *operands, _ = signature(function).parameters.values()
        self._operands = [create_field(operand.name, operand.annotation) for operand in operands]
        self._order = order or [operand.name for operand in operands]

    @property
    def __signature__(self) -> Signature:
        parameters = []
        for field in self._operands + list_fields(self.options_type):
            is_operand = field in self._operands
            kind = Parameter.POSITIONAL_OR_KEYWORD if is_operand else Parameter.KEYWORD_ONLY
            default = Parameter.empty if field.default is NODEFAULT else field.default
            parameters.append(Parameter(field.name, kind, default=default))
        return Signature(parameters)

    def __call__(self, *operands: Parameters.args, **options: Parameters.kwargs) -> Result:
        try:
            values = self.__signature__.bind(*operands, **options).arguments
        except TypeError as error:
            raise UsageError(f"{self.name}(): {error}") from None
        try:
            return self._call_function(values)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DataError(format_os_error(error)) from error

    def _call_function(self, values: dict[str, Any]) -> Result:
        operands = [field.convert_value(values.get(field.name)) for field in self._operands]
        return self._function(*operands, self.options_type.from_values(values))

    def create_parser(self) -> Parser:
        fields = {field.name: field for field in self._operands + list_fields(self.options_type)}
        operands = [fields.pop(name) for name in self._order]
        return Parser(self.name, self.__doc__, fields.values(), operands)

    def main(self, argv: Sequence[str] | None = None) -> int:
        """Returns the exit status."""

        def run_program() -> None:
            values = self.create_parser().parse_arguments(sys.argv[1:] if argv is None else argv)
            self._call_function(values)

        return run_reporting_errors(self.name, run_program)


class _WithOptionalOperand[A, B, **P, R](Protocol):
    def __call__(self, src: A, dst: B | None = None, *args: P.args, **options: P.kwargs) -> R: ...
    def main(self) -> int: ...


class command[**P, O]:
    """Decorates `function(*operands, options)`. Callers pass the options as keywords.

    `operands` gives the order on the command line, where it is not that of the function. It may
    name fields of `options_type`.
    """

    def __init__(self, options_type: Callable[P, O], operands: Sequence[str] = ()) -> None:
        self._options_type = cast(type[Options], options_type)
        self._operands = operands

    @overload
    def __call__[A, R](self, function: Callable[[A, O], R]) -> Script[Concatenate[A, P], R]: ...
    @overload
    def __call__[A, B, R](
        self, function: Callable[[A, B | None, O], R]
    ) -> _WithOptionalOperand[A, B, P, R]: ...
    @overload
    def __call__[A, B, R](
        self, function: Callable[[A, B, O], R]
    ) -> Script[Concatenate[A, B, P], R]: ...
    @overload
    def __call__[A, B, C, R](
        self, function: Callable[[A, B, C, O], R]
    ) -> Script[Concatenate[A, B, C, P], R]: ...
    def __call__(self, function: Callable[..., Any]) -> Any:
        return Script[..., Any](function, self._options_type, self._operands)
