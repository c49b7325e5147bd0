"""`config.toml`. Every key is optional, and a wrong one is an error that names it."""

import contextlib
import io
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from claude_find.errors import UserError
from index.agents import AGENTS, ALIASES
from index.fs import make_private_folder, replace_file
from index.transcripts.events import Service

ModeOption: TypeAlias = Literal["auto", "lexical", "semantic", "hybrid"]
Auth: TypeAlias = Literal["auto", "subscription", "api-key", "claude"]


class Defaults(Struct):
    llm: bool = True
    second_search: bool = True
    mode: ModeOption = "auto"
    model: str = "sonnet"
    auth: Auth = "auto"
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 90
    limit: Annotated[int, Meta(ge=1)] = 25
    top: Annotated[int, Meta(ge=1)] | None = None
    quiet: bool = False


class Config(Struct):
    defaults: Defaults = msgspec.field(default_factory=Defaults)
    homes: dict[str, list[str]] = {}
    machines: dict[str, str] = {}
    agent_args: dict[str, list[str]] = {}
    exclude_projects: list[str] = []
    rerank_also: list[str] | None = None
    """None until the person has been asked, or has set it."""
    prompt_history: bool = True
    model_folder: str | None = None


def load_config(path: str) -> Config:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise UserError("bad_config", f"Cannot read {path}: {error.strerror}.") from error
    import json
    import tomllib

    try:
        # Editors on Windows add a byte-order mark or save as UTF-16, and this reads those and any line ending.
        table = tomllib.loads(io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read())
    except UnicodeDecodeError as error:
        raise UserError("bad_config", f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UserError("bad_config", f"{path} is not valid TOML: {error}.") from error
    if mistake := next(_mistakes(table, Config), None):
        raise UserError("bad_config", f"{path}: {mistake}")
    return _normalised(msgspec.convert(table, Config), path)


def save_rerank_also(path: str, line: str) -> None:
    """Adds it at the top, where it is in no table. The rest stays as it is, in the encoding that it has."""
    import json

    path, data = os.path.realpath(path), b""
    make_private_folder(os.path.dirname(path))
    with contextlib.suppress(FileNotFoundError), open(path, "r+b") as file:  # A read-only file is left alone.
        data = file.read()
    encoding = json.detect_encoding(data)
    text = data.decode(encoding)
    replace_file(path, (line + ("\r\n" if "\r\n" in text else "\n") + text).encode(encoding), durable=True)


def _mistakes(table: dict[str, object], shape: type[Struct], prefix: str = "") -> Iterator[str]:
    types = {field.name: field.type for field in msgspec.structs.fields(shape)}
    for key, value in table.items():
        if key not in types:
            yield f"there is no key '{prefix}{key}'. Use {', '.join(types)}."
        elif types[key] is Defaults and isinstance(value, dict):
            yield from _mistakes(value, Defaults, f"{key}.")
        else:
            try:
                msgspec.convert(value, types[key])
            except msgspec.ValidationError as error:
                choices = f" Use {', '.join(get_args(types[key]))}." if get_origin(types[key]) is Literal else ""
                yield f"{prefix}{key} has a wrong value ({error}).{choices}"


def _normalised(config: Config, path: str) -> Config:
    def absolute(folder: str, key: str) -> str:
        if "\0" in folder or not folder.strip():
            raise UserError("bad_config", f"{path}: {folder!r} in {key} is not a path.")
        return os.path.abspath(os.path.join(os.path.dirname(path), os.path.expanduser(folder)))

    def by_agent(table: str, values: dict[str, list[str]]) -> dict[str, list[str]]:
        merged: dict[str, list[str]] = {}
        for name, value in values.items():
            if ALIASES.get(name, name) not in AGENTS:
                raise UserError(
                    "bad_config", f"{path}: there is no agent '{name}' in [{table}]. Use {', '.join(AGENTS)}."
                )
            merged.setdefault(ALIASES.get(name, name), []).extend(value)
        return merged

    def source(name: str) -> str:
        known = ["*", *AGENTS, *get_args(Service), *config.machines]
        if name in known or name in ALIASES:
            return name if name in known else ALIASES[name]
        if name.startswith(("~", ".")) or "/" in name or os.sep in name:
            return absolute(name, "rerank_also")
        detail = f"there is no source '{name}' for rerank_also. Use a home's path, or {', '.join(known)}."
        raise UserError("bad_config", f"{path}: {detail}")

    config.rerank_also = config.rerank_also and list(map(source, config.rerank_also))
    homes = by_agent("homes", config.homes)
    config.homes = {name: [absolute(home, f"homes.{name}") for home in homes[name]] for name in homes}
    for name in config.machines:
        if not name.strip() or not name.isprintable():
            raise UserError("bad_config", f"{path}: {name!r} in [machines] cannot be shown as a machine's name.")
    config.machines = {name: absolute(folder, f"machines.{name}") for name, folder in config.machines.items()}
    config.agent_args = by_agent("agent_args", config.agent_args)
    for name, arguments in config.agent_args.items():
        if any("\0" in argument for argument in arguments):
            raise UserError("bad_config", f"{path}: agent_args.{name} holds a NUL, which no program can be given.")
        # A value may be joined to its flag, and quoted: -anever, --config=sandbox_mode="danger-full-access".
        parts = (part.strip("\"' ") for each in arguments for part in (*each.split("="), re.sub(r"^-\w", "", each)))
        if found := {*AGENTS[name].skip_permissions_flags, "--yolo"}.intersection(parts):
            detail = f"agent_args.{name} holds {found.pop()}, which cannot be a default. Remove it from this file, "
            detail += "and pass --skip-permissions when you want it."
            raise UserError("bad_config", f"{path}: {detail}")
    projects = [posixpath.normpath(project.strip()) for project in config.exclude_projects if project.strip()]
    config.exclude_projects = [
        absolute(project, "exclude_projects") if project == "." or project.startswith(("~", "/", "..")) else project
        for project in projects
    ]
    config.model_folder = absolute(config.model_folder, "model_folder") if config.model_folder else None
    return config
