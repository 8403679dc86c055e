"""The recipe of the default preset. Nothing here but `packaging` needs TensorFlow."""
