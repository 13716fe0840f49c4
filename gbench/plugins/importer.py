"""Imports a user's modules from the text that a job carries, and never from their files."""

import builtins
import importlib
import importlib.abc
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from typing_extensions import override

from gbench.core.files import digest


class FrozenModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports modules from `texts`, which has each file's text by its suffixless path in `folder`.

    The modules live in a package of their own, so that two folders may each have a model.py.
    """

    def __init__(self, folder: str, texts: Mapping[str, str]) -> None:
        self.folder, self.texts = Path(folder), texts
        self.package = f"gbench_user_{digest([folder, texts])}"
        self.tops = {name.partition("/")[0] for name in texts}

    def load(self, name: str) -> ModuleType:
        """Imports the module of this name, whose text runs only the first time."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return importlib.import_module(f"{self.package}.{name}")

    def unload(self) -> None:
        """Makes the next `load` run the text again."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]

    @override
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != self.package:
            return None
        stem = inner.replace(".", "/")
        is_package = not stem or any(text.startswith(f"{stem}/") for text in self.texts)
        if not is_package and stem not in self.texts:
            return None
        own = f"{stem}/__init__" if is_package else stem
        return ModuleSpec(name, self, loader_state=own, is_package=is_package)

    @override
    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        if (own := module.__spec__.loader_state) in self.texts:
            path, names = str(self.folder / f"{own}.py"), vars(module)
            names.update(__file__=path, __builtins__=vars(builtins) | {"__import__": self._import})
            exec(compile(self.texts[own], path, "exec", dont_inherit=True), names)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        # A file named after a library that it imports, such as timm.py, means that library.
        is_itself = (globals or {}).get("__name__") == f"{self.package}.{top}" and top in self.texts
        if level or top not in self.tops or is_itself:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else self.load(top)
