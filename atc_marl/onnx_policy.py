"""Flying an exported policy through onnxruntime, without torch."""

import functools
from pathlib import Path
from typing import Any, Literal

import pydantic

from atc_marl.compute import Array
from atc_marl.errors import InputError, Settings, describe, import_extra

HEADER_KEY = "atc-marl"


class Header(Settings):
    """What an ONNX file holds beside its graph, as JSON in its metadata."""

    format_version: Literal[1] = 1
    options: dict[str, Any]
    interface: dict[str, Any]
    # For each feature, the observation is clip(gain * measurement + offset, low, high).
    normalisation: dict[Literal["gain", "offset", "low", "high"], list[float]]
    memory_size: int


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        # Given bytes and not a path, onnxruntime has no folder to read further files from.
        self._path, self._content = path, path.read_bytes()
        try:
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.header = Header.model_validate_json(metadata[HEADER_KEY])
        except KeyError:
            raise InputError(f"{path} was not exported by atc-marl.") from None
        except pydantic.ValidationError as error:
            raise InputError(
                f"{path} is not a policy that this release reads: {describe(error)}"
            ) from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @functools.cached_property
    def _session(self) -> Any:
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        settings = runtime.SessionOptions()
        # The networks are small, and idle threads would spin on the simulator's cores.
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        try:
            return runtime.InferenceSession(self._content, settings, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise InputError(f"{self._path} is not an ONNX file, or is damaged: {error}") from None

    def __call__(self, observations: Array, memory: Array) -> tuple[Array, Array]:
        if not self.header.memory_size:
            return self._session.run(["actions"], {"observations": observations})[0], memory
        inputs = {"observations": observations, "memory": memory}
        actions, memory = self._session.run(["actions", "next_memory"], inputs)
        return actions, memory
