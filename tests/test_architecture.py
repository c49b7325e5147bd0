"""The direction of imports, deferred ones included, as docs/architecture.md gives it."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("claude_find", "index", "rerank")

# Whatever is not named here is a feature.
FRONT_ENDS = {"__main__", "cli", "picker", "mcp"}
BELOW_THE_APP = {"settings", "hints", "user_data", "config", "folders", "errors", "keep", "demo", "term", "__version__"}
# doctor reports whether the picker's fzf can run.
EXCEPTIONS = {("claude_find.doctor.checkup", "claude_find.picker.fzf")}

PUBLIC_INDEX_MODULES = {
    "index.library",
    "index.agents",
    "index.agents.base",
    "index.exclusions",
    "index.projects",
    "index.semantic.model",
    "index.sessions.unindexed",
    # Helpers that know nothing of the cache.
    "index.fs",
    "index.hashes",
    "index.text",
    "index.transcripts",
    "index.zstd",
}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


TREES = {
    module_name(path): ast.parse(path.read_text()) for package in PACKAGES for path in (ROOT / package).rglob("*.py")
}


def imported_modules(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        names = [f"{node.module}.{alias.name}" for alias in node.names]
        return [name if name in TREES or name.endswith("__version__") else node.module for name in names]
    return []


def prefix(module, length):
    return ".".join(module.split(".")[:length])


IMPORTS = sorted(
    {
        (module, imported)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        for imported in imported_modules(node)
        if prefix(imported, 1) in PACKAGES
    }
)


def imports_between(source, target):
    return [pair for pair in IMPORTS if (prefix(pair[0], 1), prefix(pair[1], 1)) == (source, target)]


def layer(module):
    part = module.split(".")[1]
    return next((n for n, parts in [(0, BELOW_THE_APP), (1, {"app"}), (3, FRONT_ENDS)] if part in parts), 2)


def test_index_and_rerank_stand_alone():
    assert {(prefix(one, 1), prefix(other, 1)) for one, other in IMPORTS} == {
        *((package, package) for package in PACKAGES),
        ("claude_find", "index"),
        ("claude_find", "rerank"),
    }


def test_the_application_imports_downwards():
    assert {pair for pair in imports_between("claude_find", "claude_find") if layer(pair[0]) < layer(pair[1])} == (
        EXCEPTIONS
    )


def test_subpackages_form_no_cycle():
    graph = defaultdict(set)
    for module, imported in IMPORTS:
        if prefix(module, 2) != prefix(imported, 2):
            graph[prefix(module, 2)].add(prefix(imported, 2))
    order = list(TopologicalSorter(graph).static_order())  # Raises CycleError, which names the cycle.
    assert order.index("index.store") < order.index("index.library") < order.index("claude_find.cli")


def test_the_application_uses_only_public_modules():
    def is_public(module):
        return module in PUBLIC_INDEX_MODULES or prefix(module, 2) in ("index.text", "index.transcripts")

    assert [pair for pair in imports_between("claude_find", "index") if not is_public(pair[1])] == []
    assert {imported for _, imported in imports_between("claude_find", "rerank")} == {"rerank"}


def test_the_application_does_not_reach_into_the_store():
    assert [
        f"{module}:{node.lineno}: {ast.unparse(node)}"
        for module, tree in TREES.items()
        if prefix(module, 1) == "claude_find"
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and (node.attr == "entry" or ast.unparse(node).endswith(("library.cache", "library.catalog")))
    ] == []
