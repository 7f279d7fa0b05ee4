# For data sets of about a thousand crystals, such as Matbench's phonons.
preset: cgnn-distance
width: 64
edge_width: 64
basis_size: 12
batch_size: 32
learning_rate: 0.01
weight_decay: 0.05
ensemble: 3
