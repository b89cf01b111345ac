"""Run by LeRobot's Python: `train.py FOLDER`. It does everything in one process, to import once.

It trains tiny policies on FOLDER/dataset, and saves the chunks that LeRobot's own control loop
gives for the observations in FOLDER/observations.npz.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.scripts import lerobot_train
from lerobot_policy_tiny_flow import TinyFlowConfig, TinyFlowPolicy

# VQ-BeT miscounts its tokens if the dataset has other features, such as a wrench.
INPUTS = {
    "observation.state": {"type": "STATE", "shape": [6]},
    "observation.images.wrist": {"type": "VISUAL", "shape": [3, 48, 64]},
}
POLICIES = {
    "act": "chunk_size=30 n_action_steps=30 dim_model=32 n_heads=2 dim_feedforward=32 "
    "n_encoder_layers=1 n_vae_encoder_layers=1",
    "diffusion": "horizon=32 n_action_steps=30 down_dims=[16,32] diffusion_step_embed_dim=16 "
    "noise_scheduler_type=DDIM num_inference_steps=4 spatial_softmax_num_keypoints=4",
    "vqbet": "action_chunk_size=20 crop_shape=[40,40] gpt_n_layer=1 gpt_n_head=1 "
    "gpt_input_dim=16 gpt_output_dim=16 gpt_hidden_dim=16 vqvae_embedding_dim=8 "
    f"n_vqvae_training_steps=1 input_features={json.dumps(INPUTS, separators=',:')}",
}


def train(folder, name):
    policy = f"type={name} device=cpu push_to_hub=false pretrained_backbone_weights=null "
    sys.argv[1:] = [
        *("--dataset.repo_id=local/demos", f"--dataset.root={folder / 'dataset'}"),
        *("--dataset.video_backend=pyav", "--trackio.enable=false", "--num_workers=0"),
        *("--steps=3", "--batch_size=2", f"--output_dir={folder / name}"),
        *(f"--policy.{setting}" for setting in (policy + POLICIES[name]).split()),
    ]
    lerobot_train.train()


def own_chunk(checkpoint, frames):
    """It acts on each frame in turn, and on the last with no action left from the others."""
    config = PreTrainedConfig.from_pretrained(checkpoint)
    policy = get_policy_class(config.type).from_pretrained(checkpoint).eval()
    before, after = make_pre_post_processors(config, checkpoint)

    def act(frame):
        batch = prepare_observation_for_inference(dict(frame), torch.device("cpu"), "")
        return after(policy.select_action(before(batch)))[0].numpy()

    with torch.inference_mode():
        for frame in frames[:-1]:
            act(frame)
        policy.drop_queued_actions()
        torch.manual_seed(0)
        rows = [act(frames[-1])]
        while policy.count_queued_actions():
            rows.append(act(frames[-1]))
    return np.array(rows)


def save_tiny_flow(folder):
    config = TinyFlowConfig(
        input_features={"observation.state": PolicyFeature(FeatureType.STATE, (1,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (1,))},
        device="cpu",
        push_to_hub=False,
    )
    for part in (TinyFlowPolicy(config), *make_pre_post_processors(config)):
        part.save_pretrained(folder)


def main(folder):
    save_tiny_flow(folder / "tiny_flow")
    seen = np.load(folder / "observations.npz")
    frames = [{key: seen[key][tick] for key in seen} for tick in range(5)]
    for name in POLICIES:
        train(folder, name)
        checkpoint = folder / name / "checkpoints/last/pretrained_model"
        first = own_chunk(checkpoint, frames[:1])
        np.savez(folder / f"{name}.npz", first=first, later=own_chunk(checkpoint, frames))


main(Path(sys.argv[1]))
