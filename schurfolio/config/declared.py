"""Each setting is declared once, as a field of a frozen class:

    window: Annotated[int, Ge(2), "Returns behind each estimate and each screen of assets."] = 252

From that line come the keyword, its check, its entry in `help()`, the flag, the key of a study
file and the entry in run.json. No module that declares a setting may import NumPy or pandas,
since `schurfolio --help` reads them all.
"""

import copy
import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    runtime_checkable,
)

from annotated_types import Interval, Len

from schurfolio.errors import InputError, as_mapping, as_names, unknown

AssetNames: TypeAlias = Collection[Hashable]
Fraction: TypeAlias = Annotated[float, Interval(ge=0, le=1)]  # so that 5 is not taken for 5%
Range: TypeAlias = Annotated[Sequence[float | None], Len(2, 2)]  # least and most; None is open


@runtime_checkable
class Table(Protocol):
    """This stands for a pandas Series or DataFrame, since pandas may not be imported here."""

    def to_numpy(self) -> Any: ...


@dataclass(frozen=True)
class Flag:
    """A flag says how a setting is written on the command line, where its name and type do not.

    Attributes
    ----------
    metavar
        The form of its value. FILE and DIR are paths, which a study file gives relative to itself.
    names
        The flags, in place of the setting's name with hyphens. One without hyphens is positional.
    repeats
        Whether it may be given several times.
    negates
        Whether it switches the setting off.
    reader
        The function of `schurfolio.data` that reads a file of its values.
    """

    metavar: str | None = None
    names: tuple[str, ...] = ()
    repeats: bool = False
    negates: bool = False
    reader: str | None = None


class MayBeInfinite:
    """An instance of this, in the annotation of a float, lets that float alone be infinite."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | {"allow_inf_nan": True}


PYTHON_ONLY = Flag()
VARIADIC = Flag("SOURCE", ("sources",), repeats=True)  # takes all the positional arguments


class Setting:
    """A setting holds the parts of one declared field: its name, type, help, flag and default."""

    def __init__(self, declared: Field[Any]) -> None:
        self.name = declared.name
        self._annotation: Any = declared.type
        self.type, *notes = get_args(declared.type)
        self.help = next(note for note in reversed(notes) if isinstance(note, str))
        self.flag = next((note for note in reversed(notes) if isinstance(note, Flag)), Flag())
        factory = declared.default_factory
        self.default = declared.default if factory is MISSING else factory()
        self.kinds = _union_members(self.type)
        self.by_name = any(get_origin(kind) is Mapping for kind in self.kinds)
        self.repeats = self.flag.repeats or self.by_name or self.type == AssetNames
        literals = (kind for kind in self.kinds if get_origin(kind) is Literal)
        self.choices = [choice for literal in literals for choice in get_args(literal)]

    def checked(self, value: Any, from_text: bool = False) -> Any:
        """Return the value in plain Python types, or raise if its type or range is wrong.

        With `from_text`, a string such as "252" is first parsed into the setting's type.
        """
        if self.type == AssetNames:
            return as_names(self.name, value)
        if self.type is Any or self.flag is PYTHON_ONLY or self.type is type(value) is bool:
            return value
        if Table in self.kinds and not from_text and _is_table(value, self.by_name):
            return value
        if self.by_name and getattr(value, "ndim", 0) > 1:
            raise InputError(f"`{self.name}` takes a mapping by name, and not a bare table.")
        value = _python_scalars(as_mapping(self.name, value) if self.by_name else value)
        if self.by_name and not value:
            return value
        from pydantic import ValidationError  # imported late, so that --help is quick

        try:
            parsed = self._adapter.validate_python(value, strict=not from_text)
        except ValidationError as error:
            raise self._as_input_error(value, error.errors()) from None
        return parsed if from_text else value

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import TypeAdapter

        config: Any = {"allow_inf_nan": False, "arbitrary_types_allowed": True}
        return TypeAdapter(self._annotation, config=config)

    def _as_input_error(self, value: Any, faults: list[Any]) -> InputError:
        """Turn pydantic's `faults` into one error that says what the value must be."""
        if self.choices and isinstance(value, str) and not value.lstrip("-").isdecimal():
            return unknown(self.name.replace("_", " "), value, self.choices)
        what = f"`{self.name}`"
        faults = [fault for fault in faults if fault.get("ctx", {}).get("class") != "Table"]
        if self.by_name:
            name = next(place for place in faults[0]["loc"] if place in value)
            what, value = f"{what} of {name}", value[name]
        requirements = dict.fromkeys(_requirement(fault) for fault in faults)
        return InputError(f"{what} must be {' or '.join(requirements)}, not {value!r}.")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Declared:
    """A subclass of this is a frozen dataclass of settings, each checked as it is built.

    A subclass may extend `__post_init__` to check its settings against one another.
    """

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        """Refuse an unknown keyword by naming the nearest setting, or where it belongs."""
        for name in sorted(keywords.keys() - vars(cls)["__dataclass_fields__"]):
            settings = declarations(cls)
            for holder, setting in settings.items():
                if isinstance(inner := setting.default, Declared) and hasattr(inner, name):
                    raise InputError(f"{name} goes in {holder}={type(inner).__name__}({name}=...).")
            raise unknown("setting", name, settings)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, setting in declarations(type(self)).items():
            if (value := getattr(self, name)) is not setting.default:
                vars(self)[name] = setting.checked(value)

    def completed(self, **found: Any) -> Self:
        """Return a copy with values that the library worked out itself, which are not checked."""
        other = copy.copy(self)
        vars(other).update(found)
        return other

    def values(self, kind: type["Declared"]) -> dict[str, Any]:
        """Return, by name, those of its settings that the class `kind` declares."""
        return {name: getattr(self, name) for name in declarations(kind) if hasattr(self, name)}


def declarations(kind: Any) -> dict[str, Setting]:
    """Return a class's settings by name, with the positional ones first."""
    declared = sorted(fields(kind), key=lambda each: bool(each.kw_only))
    return {each.name: _setting(each) for each in declared}


_setting = cache(Setting)  # subclasses share their fields, so each is taken apart only once
_Keywords = ParamSpec("_Keywords")
_Call = TypeVar("_Call")
_Answer = TypeVar("_Answer")


def called_with(
    kind: Callable[_Keywords, _Call],
) -> Callable[[Callable[[_Call], _Answer]], Callable[_Keywords, _Answer]]:
    """Make a function that takes one `kind` object take that class's settings as its arguments.

    The decorated function's signature and docstring list those settings.
    """

    def decorate(function: Callable[[_Call], _Answer]) -> Callable[_Keywords, _Answer]:
        settings: dict[str, Setting] = declarations(kind)
        variadic = next(iter(settings.values())).flag is VARIADIC

        def call(*arguments: Any, **keywords: Any) -> _Answer:
            make: Callable[..., _Call] = kind
            return function(make(*([arguments] if variadic else arguments), **keywords))

        for name in ("__module__", "__name__", "__qualname__"):
            setattr(call, name, getattr(function, name))
        signature = inspect.signature(kind)
        parameters = [
            parameter.replace(
                annotation=parameter.empty,
                default=parameter.empty if setting.default is MISSING else setting.default,
                kind=parameter.VAR_POSITIONAL if setting.flag is VARIADIC else parameter.kind,
            )
            for parameter, setting in zip(
                signature.parameters.values(), settings.values(), strict=True
            )
        ]
        answer = function.__annotations__["return"]
        vars(call)["__signature__"] = inspect.Signature(parameters, return_annotation=answer)
        call.__doc__ = documented(function, kind)
        return call

    return decorate


def documented(public: object, kind: Any) -> str:
    """Return the docstring of `public`, with a Parameters section on the settings of `kind`.

    The section goes before Returns, if there is one, and otherwise at the end.
    """
    summary, heading, rest = inspect.cleandoc(public.__doc__ or "").partition("\n\nReturns\n")
    entries = (f"{name}\n    {setting.help}" for name, setting in declarations(kind).items())
    return "\n".join([summary, "", "Parameters", "----------", *entries]) + heading + rest


def _is_table(value: Any, by_name: bool) -> bool:
    """Return whether a value is a file's path or a table.

    For a setting that is given `by_name`, a Series with a simple index is a mapping and no table.
    """
    if isinstance(value, PathLike) or hasattr(value, "collect_schema"):  # as Polars' frames have
        return True
    if isinstance(value, str):
        return Path(value.partition("#")[0]).suffix[1:2].isalpha()
    levels = getattr(getattr(value, "index", None), "nlevels", 1)
    return isinstance(value, Table) and getattr(value, "ndim", 0) + levels - 1 > by_name


def _union_members(kind: Any) -> list[Any]:
    """Return the types that an annotation allows, without their limits."""
    if get_origin(kind) is Annotated:
        return _union_members(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [each for member in get_args(kind) for each in _union_members(member)]
    return [kind]


def _python_scalars(value: Any) -> Any:
    """Replace NumPy's scalars by Python's, inside lists, tuples and dicts too."""
    if type(value) in (tuple, list):
        return type(value)(map(_python_scalars, value))
    if isinstance(value, dict):
        return {key: _python_scalars(item) for key, item in value.items()}
    return value.item() if getattr(value, "shape", None) == () else value


def _requirement(fault: Mapping[str, Any]) -> str:
    """Word one of pydantic's errors as what the value must be, such as "a whole number"."""
    kind = fault["type"].partition("_")[0]
    ours = {"int": "a whole number", "float": "a number", "finite": "a number"}
    ours |= {"bool": "True or False", "string": "text"}
    for limit, words in (("ge", "{:g} or more"), ("le", "{:g} or less")):
        if limit in fault.get("ctx", {}):
            return words.format(fault["ctx"][limit])
    if kind in ("too", "sequence") or fault.get("ctx", {}).get("class") == "Sequence":
        return "a pair (least, most)"
    return ours.get(kind) or fault["msg"].removeprefix("Input should be ")
