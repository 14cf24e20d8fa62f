"""The stages outside those two pipelines: supervised learning and distillation."""
