"""The ways to run a network. Each implements `kosumi.nn.evaluator.Evaluator`."""
