# PPO on one network that all components share. docs/training.md explains every key.
algorithm: ppo
scenario: aeneas
workload: random
steps: 2000000
seed: 0
