"""The embedding model: fetching it once, and running it on this machine."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 160


class ModelUnavailable(Exception):
    """The model cannot be fetched or loaded. The text says why."""


def has_runtime() -> bool:
    """False where onnxruntime has no wheel, since pyproject.toml leaves it out there."""
    from importlib.util import find_spec

    return find_spec("onnxruntime") is not None


def is_present(folder: str) -> bool:
    return _weights(folder) is not None and os.path.isfile(os.path.join(folder, _TOKENIZER))


def download(folder: str) -> None:
    """The only use of the network outside the re-rank. It sends no token and nothing about the person."""
    import logging

    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.utils.logging import set_verbosity
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Not set through the environment, which a resumed agent inherits. Xet would keep logs in a folder of its own.
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    set_verbosity(logging.ERROR)
    disable_progress_bars()
    try:
        for name in (_TOKENIZER, _WEIGHTS[0]):
            hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, token=False, force_download=True)
    except Exception as error:  # The hub's client has no common base for network, server and disk errors.
        raise ModelUnavailable(f"cannot download {REPOSITORY} ({str(error).splitlines()[0][:200]})") from error


class Model:
    def __init__(self, folder: str, threads: int = 1) -> None:
        if not has_runtime():
            raise ModelUnavailable("onnxruntime is not installed")
        if not (weights := _weights(folder)) or not is_present(folder):
            raise ModelUnavailable(f"{folder} does not hold {_TOKENIZER} and {_WEIGHTS[0]}")
        # Without this, onnxruntime stores a device id and sends telemetry. It bypasses `os.environ`, so a resumed agent
        # gets the person's own value.
        os.putenv("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(os.path.join(folder, _TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [entry.name for entry in self._session.get_inputs()]
            dimensions = len(self.embed("test"))
        except Exception as error:  # Both libraries raise plain Exception for a damaged file.
            raise ModelUnavailable(f"the model in {folder} is damaged ({str(error)[:200]})") from error
        if dimensions != DIMENSIONS:
            raise ModelUnavailable(f"the model in {folder} gives {dimensions} dimensions, not {DIMENSIONS}")

    def embed(self, text: str) -> "NDArray[np.float32]":
        """A unit vector. One text at a time: in a batch, the quantised model lets texts affect each other."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(0)
        return vector / np.float32(np.linalg.norm(vector))


def _weights(folder: str) -> str | None:
    return next((path for name in _WEIGHTS if os.path.isfile(path := os.path.join(folder, name))), None)
