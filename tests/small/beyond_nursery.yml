data_sets: [car]
seeds: [1]
noise_levels: [0, 0.3, 0.6, 0.8, 1]
repeats: 2
