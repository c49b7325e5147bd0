"""The model folder as 8981fd3 laid it out."""

import shutil
from pathlib import Path

from claude_find import folders

LAYOUT = Path(__file__).parents[2] / "released" / "model-layout.txt"


def test_it_is_used_without_a_download(cli, find, session, model_folder, monkeypatch):
    for name in LAYOUT.read_text().split():
        path = Path(folders.data_folder(), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        if name.endswith((".json", ".onnx")):
            shutil.copy(model_folder.parent / name, path)
    monkeypatch.delattr("index.semantic.state.download")
    transcript = session().turn("my automobile will not start")
    assert cli("index", "--json").json["semantic"]
    assert find("--mode", "semantic", "broken car") == [transcript.id]
