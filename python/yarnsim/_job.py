"""One command of the binary: its words, its scratch folder, and the policies that go with it."""

from __future__ import annotations

import json
import os
import pickle
import re
import shlex
import shutil
import socket
import sys
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from ._binary import Call
from ._link import Link
from ._policy import Conversation, Policy
from ._results import Result, is_complete

FilePath = str | os.PathLike[str]
Scenario = FilePath | Mapping[str, Any]
"""A file, the name of a bundled scenario, or what a file would hold."""
AnyPolicy = str | Policy | type[Policy]
"""The name of a built-in policy, or one in Python."""
R = TypeVar("R", bound=Result)

_EXIT_CHECK_S = 0.05


class Options(TypedDict, total=False):
    """The flags that all commands share, under their own names."""

    trace: FilePath | Sequence[FilePath]
    format: str
    nodes: int | FilePath
    conf: FilePath | Sequence[FilePath]
    seed: int
    impl: str
    set: Mapping[str, object]
    model: Mapping[str, object]
    zone: str
    ignore_acls: bool
    out: FilePath
    force: bool
    report: bool
    compress: bool
    flags: Sequence[str]
    """Any others, as on the command line."""


def _plain(value: object) -> object:
    """What JSON makes of a path, a range, any mapping, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} has no place in a scenario")


def written(value: object) -> str:
    """A value as the command line takes it, alone or in a list."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(text, str) and not re.search(r'[,="\[\]{}]', text):
        return text
    return json.dumps(text, default=_plain, allow_nan=False)


def several(values: Any) -> list[Any]:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def _name(policy: AnyPolicy) -> str:
    if isinstance(policy, str):
        return policy
    return (policy if isinstance(policy, type) else type(policy)).__name__


def instance(policy: Policy | type[Policy]) -> Policy:
    made = policy() if isinstance(policy, type) else policy
    if not isinstance(made, Policy):
        raise TypeError(f"a policy is a name or a yarnsim.Policy, not {policy!r}")
    return made


class _Scratch:
    """A private folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.name = tempfile.mkdtemp(prefix="yarnsim-")
        weakref.finalize(self, shutil.rmtree, self.name, ignore_errors=True)


class Job:
    def __init__(self, command: str, scenario: Scenario | None, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"{command}() takes no `{min(unknown)}`")
        self._scratch = _Scratch()
        self._open = ExitStack()
        self._call: Call | None = None
        self._scenario = b""
        given: dict[str, Any] = dict(options)
        out = given.pop("out", None)
        self._folder = Path(out or Path(self._scratch.name, "results")).absolute()
        self._words = [
            command,
            "--markdown",
            f"--out={self._folder}",
            *several(given.pop("flags", ())),
        ]
        self._last_words = [] if scenario is None else ["--", "-"]
        if isinstance(scenario, Mapping):
            self._scenario = json.dumps(
                scenario, default=_plain, allow_nan=False, indent=1
            ).encode()
        elif scenario is not None:
            self._last_words = ["--", os.fspath(scenario)]
        for name, value in given.items():
            self.add(name, value)

    def add(self, name: str, value: object) -> None:
        """A flag. A list or a mapping repeats it, and False or None leaves it out."""
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            self._words += [f"{flag}={key}={written(one)}" for key, one in value.items()]
        elif value is True:
            self._words.append(flag)
        elif value is not None and value is not False:
            self._words += [f"{flag}={one}" for one in several(value)]

    def enlist(self, policies: Iterable[AnyPolicy] | Mapping[str, AnyPolicy]) -> list[str]:
        """Their names. Each run of a policy in Python starts a process with a copy of it."""
        if isinstance(policies, Mapping):
            named = list(policies.items())
        else:
            named = [(_name(policy), policy) for policy in several(policies)]
        names = [name for name, _ in named]
        for name, policy in named:
            if names.count(name) > 1:
                raise ValueError(
                    f"two policies are named {name}; pass a dict of names and policies"
                )
            if not isinstance(policy, str):
                self._add_program(name, self._host(instance(policy)))
            elif policy != name:
                raise ValueError(f"the built-in policy {policy} cannot be named {name}")
        return names

    def _host(self, policy: Policy) -> str:
        import cloudpickle

        with tempfile.NamedTemporaryFile(dir=self._scratch.name, delete=False) as file:
            pickle.dump(sys.path, file)
            cloudpickle.dump(policy, file)
        # With -P, no file of the working folder is taken for a module before the path is set.
        return shlex.join(
            [sys.executable, "-P", str(Path(__file__).with_name("_host.py")), file.name]
        )

    def _add_program(self, name: str, command: str) -> None:
        if not re.fullmatch(r"[\w-]+", name):
            raise ValueError(f"a policy's name takes letters, digits, - and _, so not {name!r}")
        self.add("external", f"{name}={command}")

    def start(self) -> Call:
        self._call = self._call or Call([*self._words, *self._last_words], self._scenario)
        return self._call

    def converse(self, policy: Policy) -> Conversation:
        """Starts the binary with a policy in this process."""
        address = str(Path(self._scratch.name, "socket"))
        self._add_program(_name(policy), f"unix:{address}")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            listener.settimeout(_EXIT_CHECK_S)
            call = self.start()
            while call.process.poll() is None:
                with suppress(TimeoutError):
                    line = self._open.enter_context(listener.accept()[0])
                    line.setblocking(True)
                    break
            else:
                raise call.error(call.wait()[1])
        # A plain file reads faster than the socket's own.
        questions = self._open.enter_context(os.fdopen(os.dup(line.fileno()), "rb"))
        return Conversation(policy, Link(questions, line.sendall))

    def finish(self, kind: type[R]) -> R:
        """Waits for the binary, and opens what it wrote."""
        call, result = self.start(), kind(self._folder)
        self._open.close()
        result.answer, result.log = call.wait()
        result._scratch = self._scratch
        if call.process.returncode:
            # Exit code 1 is bad news, which is in the answer.
            error = call.error(result.answer if call.process.returncode == 1 else result.log)
            error.result = result if result.answer and is_complete(self._folder, kind) else None
            raise error
        if not is_complete(self._folder, kind):
            raise call.error(result.log)
        return result

    def abandon(self) -> None:
        """Stops the binary. The scratch folder goes with the last result that lies in it."""
        if self._call:
            self._call.stop()
        self._open.close()
