"""Run by LeRobot's Python, not ours: `lerobot_worker.py CHECKPOINT DEVICE SEED`.

It needs nothing but LeRobot. Its standard input is a socket, on which each message is an .npz file.
It first sends `history`, and then answers each observation with `action` or `error`.
"""

import contextlib
import io
import os
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

ACTION = "action"
_NOT_FEATURES = ("task", "reset")


class Checkpoint:
    """A policy between its own processors."""

    def __init__(self, folder: str, device: str, seed: int) -> None:
        import torch
        from lerobot.configs.policies import PreTrainedConfig
        from lerobot.policies.factory import get_policy_class, make_pre_post_processors
        from lerobot.utils import import_utils

        getattr(import_utils, "register_third_party_plugins", lambda: None)()
        config = PreTrainedConfig.from_pretrained(folder)
        config.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        if hasattr(config, "pretrained_backbone_weights"):
            config.pretrained_backbone_weights = None  # the checkpoint has them all
        kind = get_policy_class(config.type)
        if os.path.isfile(os.path.join(folder, "adapter_config.json")):
            from peft import PeftConfig, PeftModel

            base = PeftConfig.from_pretrained(folder).base_model_name_or_path
            policy = PeftModel.from_pretrained(kind.from_pretrained(base, config=config), folder)
        else:
            policy = kind.from_pretrained(folder, config=config)
        self.policy = policy.to(config.device).eval()
        self.config = config
        on_device = {"device_processor": {"device": config.device}}
        self.before, self.after = make_pre_post_processors(
            config, folder, preprocessor_overrides=on_device
        )
        for step in self.before.steps:
            if hasattr(step, "rename_map"):
                step.rename_map = {}  # a manifest uses the policy's own names
        self.history = _history(config)
        self._seed = seed

    def reset(self) -> None:
        import torch

        torch.manual_seed(self._seed)
        for part in (self.policy, self.before, self.after):
            part.reset()

    def predict(self, request: dict[str, np.ndarray]) -> np.ndarray:
        """One chunk, as [step, value] in the dataset's units."""
        import torch
        from lerobot.policies.utils import prepare_observation_for_inference

        task = str(request.get("task", ""))
        device = torch.device(self.config.device)
        with torch.inference_mode():
            batches = [
                self.before(prepare_observation_for_inference(frame, device, task))
                for frame in self._frames(request)
            ]
            # A policy that queues observations predicts from its queues, and not from a batch.
            if self.history > 1 or set(getattr(self.policy, "_queues", ())) - {ACTION}:
                chunk = self._through_queues(batches)
            elif self._action_queue() is None and not hasattr(self.config, "chunk_size"):
                chunk = _actions(self.policy.select_action(batches[0]))[:, None]
            else:
                chunk = _actions(self.policy.predict_action_chunk(batches[0]))
            return self.after(chunk)[0].float().cpu().numpy()

    def _through_queues(self, batches: list[dict[str, Any]]) -> Any:
        """Feeds the history through `select_action`, which infers only when no action is queued."""
        import torch

        queue = self._action_queue()
        if queue is None:
            raise ValueError(f"{self.config.type} has no action queue to feed a history past.")
        unused = torch.zeros(1, *self.config.action_feature.shape)
        for batch in batches[:-1]:
            queue.clear()
            queue.append(unused)
            self.policy.select_action(batch)
        queue.clear()
        first = _actions(self.policy.select_action(batches[-1]))
        return torch.stack([first, *queue], dim=1)

    def _action_queue(self) -> Any:
        if hasattr(self.policy, "_action_queue"):
            return self.policy._action_queue
        return getattr(self.policy, "_queues", {}).get(ACTION)

    def _frames(self, request: dict[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
        """The observation at each tick of the history, oldest first."""
        features = self.config.input_features
        frames: list[dict[str, np.ndarray]] = [{} for _ in range(self.history)]
        for name, values in request.items():
            if name in _NOT_FEATURES:
                continue
            if name not in features:
                raise ValueError(f"it has no input {name}, only {', '.join(features)}.")
            if values.ndim == len(features[name].shape):
                values = values[None]
            if len(values) != self.history:
                raise ValueError(
                    f"{name} needs a history of {self.history} ticks, and has {len(values)}. "
                    "`robot-io policy import` writes the manifest."
                )
            for frame, value in zip(frames, values, strict=True):
                frame[name] = value.copy()
        return frames


def _history(config: Any) -> int:
    """How many ticks the oldest observation that it was trained on reaches back."""
    oldest = 1 - config.n_obs_steps
    for kind in ("observation", "image_observation", "state_observation"):
        oldest = min(oldest, *(getattr(config, f"{kind}_delta_indices", None) or [0]))
    return 1 - oldest


def _actions(output: Any) -> Any:
    """Some policies give a prediction beside their actions."""
    return output[ACTION] if isinstance(output, dict) else output


def _send(connection: Connection, **arrays: Any) -> None:
    file = io.BytesIO()
    np.savez(file, **arrays)
    connection.send_bytes(file.getvalue())


def _send_error(connection: Connection, error: Exception) -> None:
    traceback.print_exc()
    _send(connection, error=f"{type(error).__name__}: {error}")


def main(folder: str, device: str, seed: str) -> None:
    connection = Connection(os.dup(0))
    try:
        checkpoint = Checkpoint(folder, device, int(seed))
        checkpoint.reset()
    except Exception as error:
        _send_error(connection, error)
        return
    _send(connection, history=checkpoint.history, device=checkpoint.config.device)
    while True:
        request = dict(np.load(io.BytesIO(connection.recv_bytes()), allow_pickle=False))
        try:
            if request.get("reset"):
                checkpoint.reset()
            _send(connection, action=checkpoint.predict(request))
        except Exception as error:
            _send_error(connection, error)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):  # the server has ended
        main(*sys.argv[1:])
