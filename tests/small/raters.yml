data: nursery
target: health
n_raters: 9
answers_each: 3
repeats: 1
seed: 3
