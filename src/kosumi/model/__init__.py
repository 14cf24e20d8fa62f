"""Internal: the model file, and batched, cached evaluation through ONNX Runtime."""
