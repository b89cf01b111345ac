"""Run by LeRobot's Python, not ours: `act_to_onnx.py CHECKPOINT FOLDER INPUT...`.

It writes model.onnx, with the checkpoint's normalisation inside, and sample.npz: an input, and the
actions that LeRobot's own pipeline gives for it.
"""

import sys
from pathlib import Path
from typing import Any


def convert(checkpoint: str, folder: Path, names: list[str]) -> None:
    import numpy as np
    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies.act.modeling_act import ACTPolicy
    from lerobot.policies.factory import make_pre_post_processors

    if not Path(checkpoint, "policy_preprocessor.json").is_file():
        sys.exit("it is older than LeRobot 0.4; run LeRobot's migrate_policy_normalization first.")
    config = PreTrainedConfig.from_pretrained(checkpoint)
    config.device = "cpu"
    config.pretrained_backbone_weights = None  # the checkpoint has them all
    policy = ACTPolicy.from_pretrained(checkpoint, config=config).eval()
    on_cpu = {"device_processor": {"device": "cpu"}}
    before, after = make_pre_post_processors(
        config, checkpoint, preprocessor_overrides=on_cpu, postprocessor_overrides=on_cpu
    )

    class Whole(torch.nn.Module):
        """The policy between its two processors."""

        def __init__(self) -> None:
            super().__init__()
            self.policy = policy

        def forward(self, *inputs: Any) -> Any:
            batch = before(dict(zip(names, inputs, strict=True)))
            return after(self.policy.predict_action_chunk(batch))

    def some_inputs() -> tuple:
        return tuple(torch.rand(1, *config.input_features[name].shape) for name in names)

    torch.manual_seed(0)
    whole = Whole().eval()
    sample = some_inputs()
    with torch.no_grad():
        arrays = {name: tensor.numpy() for name, tensor in zip(names, sample, strict=True)}
        np.savez(folder / "sample.npz", action=whole(*sample).numpy(), **arrays)
        torch.onnx.export(  # on other inputs, so that one which became a constant is found out
            whole,
            some_inputs(),
            str(folder / "model.onnx"),
            input_names=names,
            output_names=["action"],
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
