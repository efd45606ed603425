"""RLlib's PPO, with one policy for every aircraft. Needs the [rllib] extra."""

import sys

import torch
from ray.rllib.algorithms.ppo import PPOConfig

import atc_marl
from atc_marl.libraries.rllib import AtcMultiAgentEnv

iterations = int(sys.argv[1]) if len(sys.argv) > 1 else 20
algorithm = (
    PPOConfig()
    .environment(AtcMultiAgentEnv, env_config={"name": "conflict", "backend": "compiled"})
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .env_runners(num_env_runners=1)
    .training(train_batch_size_per_learner=2000, minibatch_size=256, num_epochs=5, lr=1e-3)
    .training(gamma=0.95, lambda_=0.9, vf_clip_param=100)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(iterations):
    print("return", algorithm.train()["env_runners"]["episode_return_mean"])
module = algorithm.get_module("shared")


def rllib_ppo(observations):
    outputs = module.forward_inference({"obs": torch.from_numpy(observations)})
    means, _ = outputs["action_dist_inputs"].chunk(2, dim=1)
    return means.detach().numpy()


report = atc_marl.evaluate("conflict", rllib_ppo, episodes=100)
print(report)
algorithm.stop()
