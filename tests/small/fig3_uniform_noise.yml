data: car
target: safety
noise_levels: [0.1, 0.75]
repeats: 2
seed: 3
with_default: true
