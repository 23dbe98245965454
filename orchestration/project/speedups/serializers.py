"""Has mashumaro, which generates dbt's `to_dict` and `from_dict`, do so only for the classes that are used.

dbt defines some 400 classes as it is imported. For each, mashumaro generates and compiles four methods, or at best
four placeholders.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any, get_args, get_type_hints

from mashumaro.core.meta import helpers
from mashumaro.core.meta.code import builder
from mashumaro.core.meta.code.builder import CodeBuilder
from mashumaro.mixins import dict as dict_mixin
from mashumaro.mixins.msgpack import DataClassMessagePackMixin, MessagePackDialect

from orchestration.core import graph

_deferred: dict[tuple[type, str], Callable[[], None]] = {}


@contextlib.contextmanager
def generated_on_first_use() -> Iterator[None]:
    """Give each class that is defined within the block plain functions as its placeholders."""
    _remember_type_parameters()
    stock = dict_mixin.compile_mixin_packer, dict_mixin.compile_mixin_unpacker
    dict_mixin.compile_mixin_packer, dict_mixin.compile_mixin_unpacker = _defer_packer, _defer_unpacker
    try:
        yield
    finally:
        dict_mixin.compile_mixin_packer, dict_mixin.compile_mixin_unpacker = stock


def generate(roots: Iterable[type], *, msgpack: bool = False) -> None:
    """Generate now the methods of these classes, and of all that they hold."""
    classes: list[Any] = list(roots)
    for cls in graph.walk(_held_types, classes):
        if isinstance(cls, type) and is_dataclass(cls) and issubclass(cls, DataClassMessagePackMixin):
            options = {"format_name": "msgpack", "default_dialect": MessagePackDialect} if msgpack else {}
            _builder(cls, **options).add_pack_method()
            _builder(cls, **options).add_unpack_method()


def generate_own(cls: type, *methods: str) -> None:
    """Generate now these methods of one class. One that was defined before the patch is left to mashumaro."""
    for method in methods:
        _deferred.get((cls, method), lambda: None)()


def _held_types(type_: Any) -> list[Any]:
    found = get_type_hints(type_).values() if is_dataclass(type_) else get_args(type_)
    return [each for each in found if is_dataclass(each) or get_args(each)]


def _builder(cls: type, **options: Any) -> CodeBuilder:
    return CodeBuilder(cls, allow_postponed_evaluation=False, **options)


def _defer_packer(
    cls: type, format_name: str = "dict", dialect: Any = None, encoder: Any = None, encoder_kwargs: Any = None
) -> None:
    name = CodeBuilder.get_pack_method_name(format_name=format_name, encoder=encoder)
    options = {"encoder": encoder, "encoder_kwargs": encoder_kwargs, "default_dialect": dialect}

    def pack(self: Any, *args: Any, **kwargs: Any) -> Any:
        if vars(cls)[name] is pack:
            generate_own(cls, name.public)
        return vars(cls)[name](self, *args, **kwargs)

    _deferred[cls, name.public] = lambda: _builder(cls, format_name=format_name, **options).add_pack_method()
    setattr(cls, name, pack)
    setattr(cls, name.public, pack)


def _defer_unpacker(cls: type, format_name: str = "dict", dialect: Any = None, decoder: Any = None) -> None:
    name = CodeBuilder.get_unpack_method_name(format_name=format_name, decoder=decoder)
    options = {"decoder": decoder, "default_dialect": dialect}

    def unpack(called: type, *args: Any, **kwargs: Any) -> Any:
        if vars(cls)[name].__func__ is unpack:
            generate_own(cls, name.public)
        return vars(cls)[name].__func__(called, *args, **kwargs)

    _deferred[cls, name.public] = lambda: _builder(
        cls, format_name=format_name, **options
    ).add_unpack_method()
    setattr(cls, name, classmethod(unpack))
    setattr(cls, name.public, classmethod(unpack))


def _remember_type_parameters() -> None:
    """mashumaro walks every path to each of a class's ancestors, for each method that it generates."""
    stock = helpers.resolve_type_params
    remembered = lru_cache(maxsize=2048)(stock)

    def resolve(typ: Any, type_args: Any = (), include_bases: bool = True) -> Any:
        if type_args or not include_bases or not isinstance(typ, type):
            return stock(typ, type_args, include_bases)
        return {owner: dict(parameters) for owner, parameters in remembered(typ).items()}

    helpers.resolve_type_params = builder.resolve_type_params = resolve
