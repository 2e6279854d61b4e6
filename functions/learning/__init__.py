"""From a reviewer's decision back to the models: examples, prototypes, training and rollouts."""
