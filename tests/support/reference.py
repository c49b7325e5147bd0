"""Makes docs/commands.md from the option definitions: `make reference`."""

from claude_find.cli.options import ANY_HOME, COMMANDS

INTRODUCTION = """# Command reference

<!-- Made by `make reference`; edit claude_find/cli/options.py instead. -->

`claude-find QUERY…` is short for `claude-find search QUERY…`. Defaults are in brackets. `--version` prints the version,
and every command takes `--help` and the [general options](#general-options)."""


def reference():
    shared = {title: COMMANDS["search"].groups[title] for title in ("filters", "resuming", "general")}
    shared["general"] = [*shared["general"], ANY_HOME]
    sections = [INTRODUCTION]
    for name, command in COMMANDS.items():
        own = [option for title, group in command.groups.items() if title not in shared for option in group]
        links = [f"[{title}](#{title}-options)" for title in command.groups if title in shared and title != "general"]
        sections += [f"## {name}", f"{command.summary[0].upper()}{command.summary[1:]}."]
        sections += [f"```sh\n{command.example}\n```", table([*filter(None, [command.words]), *own])]
        sections += [f"Also the {' and '.join(links)} options."] if links else []
    for title, group in shared.items():
        sections += [f"## {title.capitalize()} options", table(group)]
    return "\n\n".join(filter(None, sections)) + "\n"


def table(options):
    rows = [f"| `{spelling(option)}` | {option.settings['help']} |" for option in options]
    return "\n".join(["| Argument | Effect |", "|---|---|", *rows]) if rows else ""


def spelling(option):
    value = option.settings.get("metavar") or "|".join(option.settings.get("choices", ()))
    flags = ", ".join(flag for flag in option.flags if flag.startswith("-"))
    return f"{flags} {value}".strip().replace("|", r"\|")


if __name__ == "__main__":
    print(reference(), end="")
