"""The rules of the layout that import-linter cannot check."""

import ast
import re
from collections import defaultdict
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SQL = re.compile(r"\b(SELECT .* FROM|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|WHERE \w+ (=|IN|>|<)|ORDER BY)")
WRITES_MEMORIES = re.compile(r"\b(INTO|UPDATE|DELETE FROM) memories\b")
MODULES = {
    path.relative_to(REPOSITORY).as_posix(): list(ast.walk(ast.parse(path.read_bytes())))
    for package in ("recall", "indexer", "leader", "logs")
    for path in (REPOSITORY / package).rglob("*.py")
}


def modules_with(pattern):
    return {
        name
        for name, nodes in MODULES.items()
        if any(isinstance(node, ast.Constant) and pattern.search(str(node.value)) for node in nodes)
    }


def test_sql_is_only_in_the_storage_layer_and_in_tables_modules():
    found = modules_with(SQL)
    assert {"logs/db/memory_log.py", "indexer/graph/tables.py"} <= found
    assert [name for name in found if not name.startswith("logs/db/") and not name.endswith("/tables.py")] == []


def test_only_the_storage_layer_writes_the_memories_table():
    found = modules_with(WRITES_MEMORIES)
    assert "logs/db/memory_log.py" in found
    assert [name for name in found if not name.startswith("logs/db/")] == []


def test_no_two_public_classes_share_a_name():
    defined_in = defaultdict(list)
    for name, nodes in MODULES.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                defined_in[node.name].append(name)
    assert defined_in["Memory"] == ["logs/memory.py"]
    assert {name: modules for name, modules in defined_in.items() if len(modules) > 1} == {}
