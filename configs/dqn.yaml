# DQN on one network that all components share. docs/training.md explains every key.
algorithm: dqn
scenario: aeneas
workload: random
steps: 2000000
seed: 0
