import os
from pathlib import Path

import pytest
from fasteners import InterProcessLock

from index.semantic.model import has_runtime, is_present
from tests.support import PASSED_ON
from tests.support.cli import run_process

KEPT_IN = Path(__file__).parents[3] / ".cache" / "semantic"


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """The real model, which the command downloads on the first run."""
    if not has_runtime():
        pytest.skip("onnxruntime has no wheel for this Python and system")
    with InterProcessLock(KEPT_IN.with_suffix(".lock")):
        if not is_present(str(KEPT_IN / "model")):
            environment = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
            environment |= {"HOME": str(tmp_path_factory.mktemp("home")), "CLAUDE_FIND_DATA_DIR": str(KEPT_IN)}
            run = run_process("index", "--semantic", env=environment, timeout=600)
            if run.code:
                (pytest.fail if os.environ.get("CLAUDE_FIND_TEST_REQUIRE_MODEL") else pytest.skip)(run.err)
    return KEPT_IN / "model"
