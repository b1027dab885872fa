"""A spec, such as `schur:gamma=0/0.5/1`, names objects as text, and a registry builds them."""

import copy
import dataclasses
import functools
import inspect
import itertools
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

from schurfolio.errors import InputError, unknown

_WORDS = {"true": True, "false": False, "none": None}


@dataclasses.dataclass(eq=False)
class Configurable:
    """This base gives a dataclass scikit-learn's parameter protocol, so that `clone` works."""

    def __post_init__(self) -> None:
        """Subclasses check their settings here, and derive what follows from them."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name.

        Parameters
        ----------
        deep
            Include those of nested objects, under names such as `inner__window`.
        """
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name in [*settings] if deep else ():
            if _has_settings(part := self._nested_object(name)):
                settings |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        """Change all of the given settings or, if one is refused, none.

        Parameters
        ----------
        **settings
            New values by name. A nested one, such as `inner__window`, replaces `inner` with a
            changed copy, so the object that was passed as `inner` is never altered.
        """
        own, nested = split_nested(settings)
        _require_known(type(self), type(self).__name__, [*own, *nested])
        trial = dataclasses.replace(self, **own)  # refuses bad values before any is stored
        for name, changes in nested.items():
            own[name] = _changed_copy(trial._nested_object(name), name, changes)
            trial = dataclasses.replace(self, **own)
        vars(self).update(own)
        self.__post_init__()
        return self

    def _nested_object(self, name: str) -> Any:
        """Return the object that `name__...` addresses.

        A subclass whose setting may be a spec overrides this to build the object.
        """
        return getattr(self, name)


def split_nested(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Split settings into an object's own, and nested ones such as `inner__window`.

    The nested ones are grouped by their first part, as in {"inner": {"window": 60}}.
    """
    own: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        name, separator, rest = key.partition("__")
        if separator:
            nested.setdefault(name, {})[rest] = value
        else:
            own[key] = value
    return own, nested


def _has_settings(item: object) -> bool:
    return hasattr(item, "get_params") and hasattr(item, "set_params") and not inspect.isclass(item)


def _changed_copy(part: Any, name: str, settings: dict[str, Any]) -> Any:
    """Return a copy of the nested object `part` with the settings changed.

    The original is left alone, since other libraries' `set_params` may store some values before
    they refuse one.
    """
    if not _has_settings(part):
        raise InputError(
            f"Cannot set {name}__{next(iter(settings))}: {name} is {part!r}, not one object with "
            "get_params and set_params."
        )
    changed = copy.deepcopy(part)
    try:
        changed.set_params(**settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"In {name}: {error}") from error
    return changed


_Product = TypeVar("_Product", bound=Configurable)


@dataclasses.dataclass(frozen=True)
class Registry(Generic[_Product]):
    """A registry holds the classes of one kind by name, and builds objects from specs.

    `adapt` wraps an object from another library so that it has our interface. The classes in
    `stored` are read from files by their `from_folder`, so their specs are `name:FOLDER`.
    """

    kind: str
    classes: dict[str, type[_Product]]
    adapt: Callable[[Any], _Product]
    stored: dict[str, Any] = dataclasses.field(default_factory=dict)

    def build(self, spec: str) -> _Product:
        """Build the object that a spec names, refusing a spec that names several."""
        if stored := self._stored_class(spec):
            return stored.from_folder(spec.partition(":")[2].strip())
        specs = expand(spec)
        if len(specs) > 1:
            raise InputError(f"{spec!r} names {len(specs)} {self.kind}s, and one is needed here.")
        name, texts = _parse_spec(spec)
        maker = self._find(name)
        settings = {key: _parse_value(text) for key, text in texts.items()}
        own = split_nested(settings)[0] if hasattr(maker, "set_params") else settings
        _require_known(maker, name, own)
        try:
            made = _instantiate(maker, own)
            if nested := {key: value for key, value in settings.items() if key not in own}:
                made.set_params(**nested)
            return self.adapt(made)
        except (TypeError, ValueError) as error:
            raise InputError(f"{spec}: {error}") from error

    def resolve(self, given: Any) -> dict[str, _Product]:
        """Return objects by label, from a spec or an object, a list of them, or a mapping."""
        if isinstance(given, str) or not isinstance(given, Iterable):
            given = [given]
        found: dict[str, _Product] = {}
        if isinstance(given, Mapping):
            for label, item in given.items():
                found[str(label)] = self.build(item) if isinstance(item, str) else self.adapt(item)
        else:
            for item in given:
                if isinstance(item, str):
                    specs = [item] if self._stored_class(item) else expand(item)
                    found.update({spec: self.build(spec) for spec in specs})
                else:
                    found[_unique_label(self._label(item), found)] = self.adapt(item)
        if not found:
            raise InputError(f"Name at least one {self.kind}; `schurfolio list` shows them.")
        return found

    def name_of(self, item: object) -> str | None:
        """Return the name that an object's class is registered under, or None."""
        return next((name for name, maker in self.classes.items() if type(item) is maker), None)

    def owns(self, item: object) -> bool:
        """Return whether the object is one of ours, whose output needs no checking."""
        return self.name_of(item) is not None

    def _stored_class(self, spec: str) -> Any:
        """Return the class of a spec that names a folder, whose slashes are no alternatives."""
        return self.stored.get(spec.partition(":")[0].strip().lower())

    def _find(self, name: str) -> Callable[..., Any]:
        """Return the class registered under a name, or import what a `py:` name points to."""
        if name.startswith("py:"):
            try:
                return pkgutil.resolve_name(name.removeprefix("py:"))
            except (ImportError, AttributeError, ValueError) as error:
                raise InputError(
                    f"Cannot import {name!r}: {error}. Write py:package.module.Class, "
                    "with the package installed or on PYTHONPATH."
                ) from error
        if "," in name:
            raise InputError(f"Give each {self.kind} in {name!r} by itself, not joined by commas.")
        if name.lower() not in self.classes:
            raise unknown(self.kind, name, self.classes)
        return self.classes[name.lower()]

    def _label(self, item: object) -> str:
        """Label one of our objects by its spec, and any other by its class or function."""
        for word, stored in self.stored.items():
            if isinstance(item, stored):
                return word
        name = self.name_of(item)
        if not isinstance(item, Configurable) or name is None:
            named = getattr(item, "func", item)  # a partial goes by its function
            return getattr(named, "__name__", type(item).__name__).strip("<>")
        defaults = type(item)().get_params(deep=False)
        changed = ",".join(
            f"{key}={value if isinstance(value, str | int | float) else 'custom'}"
            for key, value in item.get_params(deep=False).items()
            if repr(value) != repr(defaults[key])
        )
        return name + (f":{changed}" if changed else "")


def expand(spec: str) -> list[str]:
    """Return one spec for each combination of the alternatives that slashes separate."""
    name, texts = _parse_spec(spec)
    if not texts:
        return [name]
    choices = [
        [f"{key}={option.strip()}" for option in text.split("/")] for key, text in texts.items()
    ]
    return [f"{name}:{','.join(chosen)}" for chosen in itertools.product(*choices)]


def _parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and the text of each setting."""
    prefix = "py:" if spec.startswith("py:") else ""
    name, _, rest = spec.removeprefix(prefix).partition(":")
    texts: dict[str, str] = {}
    for pair in filter(str.strip, rest.split(",")):
        key, _, text = (part.strip() for part in pair.partition("="))
        if not key or not text or key in texts:
            raise InputError(
                f"Cannot read {pair!r} in {spec!r}. Write name:key=value,key=value with each "
                "key once, and slashes between alternatives, as in schur:gamma=0.5/0.9."
            )
        texts[key] = text
    return prefix + name.strip(), texts


def _instantiate(maker: Callable[..., Any], settings: dict[str, Any]) -> Any:
    """Call a class or a factory with the settings.

    A function that still lacks its first argument is not called, but bound to the settings.
    """
    if inspect.isfunction(maker):
        first = next(iter(inspect.signature(maker).parameters.values()), None)
        positional = first and first.kind <= first.POSITIONAL_OR_KEYWORD
        if first and positional and first.default is first.empty and first.name not in settings:
            return functools.partial(maker, **settings)
    return maker(**settings)


def _parse_value(text: str) -> Any:
    """Read text as an integer, a float, True, False or None, or else leave it as text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)


def _require_known(maker: Callable[..., Any], name: str, keys: Collection[str]) -> None:
    """Raise an `InputError` unless `maker` is callable and accepts all of the `keys`."""
    if not callable(maker):
        raise InputError(f"{name} is not a class. Write py:package.module.Class.")
    parameters: Mapping[str, inspect.Parameter] = (
        inspect.signature(maker).parameters if keys else {}
    )
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in keys:
            if key not in parameters:
                raise unknown(f"{name} setting", key, parameters)


def _unique_label(label: str, taken: Mapping[str, object]) -> str:
    """Return the label, with #2, #3 and so on added if it is taken."""
    numbered = (f"{label}#{number}" for number in itertools.count(2))
    return next(option for option in itertools.chain([label], numbered) if option not in taken)
