sensitivity: 0.7
specificity: 0.75
seed: 3
