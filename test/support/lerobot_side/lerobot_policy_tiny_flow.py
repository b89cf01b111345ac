"""A LeRobot plugin: a small, untrained flow-matching policy that LeRobot's own RTC guides.

Its chunks drift on from the observed state, and disagree by their noise. Each takes 300 ms.
"""

import time
from dataclasses import dataclass

import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import PreTrainedPolicy, RTCConfig
from lerobot.policies.rtc.modeling_rtc import RTCProcessor
from lerobot.processor import make_default_pre_post_processors

DELAY = 0.3
DENOISING_STEPS = 10


@PreTrainedConfig.register_subclass("tiny_flow")
@dataclass
class TinyFlowConfig(PreTrainedConfig):
    chunk_size: int = 50
    n_action_steps: int = 50
    rtc_config: RTCConfig | None = None
    observation_delta_indices = None
    action_delta_indices = None
    reward_delta_indices = None
    normalization_mapping = {}  # noqa: RUF012

    def get_optimizer_preset(self):
        raise NotImplementedError

    def get_scheduler_preset(self):
        raise NotImplementedError

    def validate_features(self):
        pass


class TinyFlowPolicy(PreTrainedPolicy):
    config_class = TinyFlowConfig
    name = "tiny_flow"

    def __init__(self, config, **_):
        super().__init__(config)
        self.network = torch.nn.Sequential(
            torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3)
        )
        share = torch.linspace(0, 1, config.chunk_size)
        self._drift = 0.4 * share[None, :, None]
        self._smooth = torch.linalg.qr(torch.vander(share, 3))[0]

    def supports_rtc(self):
        return True

    def reset(self):
        pass

    def get_optim_params(self):
        raise NotImplementedError

    def forward(self, batch):
        raise NotImplementedError

    def select_action(self, batch):
        raise NotImplementedError

    def predict_action_chunk(self, batch, *, inference_delay=0, prev_chunk_left_over=None):
        time.sleep(DELAY)
        state = batch["observation.state"]
        bend = 0.05 * self._smooth @ self.network(state).detach().T
        mean = state[:, None] + self._drift + bend
        guide = RTCProcessor(self.config.rtc_config)
        actions = 0.1 * torch.randn_like(mean)
        for step in range(DENOISING_STEPS):
            left = 1 - step / DENOISING_STEPS

            def velocity(noisy, left=left):
                clean = mean + self._smooth @ self._smooth.T @ (noisy - (1 - left) * mean)
                return (noisy - clean) / left

            step = guide.denoise_step(
                actions, prev_chunk_left_over, inference_delay, left, velocity
            )
            actions = actions - step / DENOISING_STEPS
        return actions.detach()


def make_tiny_flow_pre_post_processors(config, dataset_stats=None):
    return make_default_pre_post_processors(config, dataset_stats, normalizer_device="cpu")
