"""Batches, loss, the training loop and the export to ONNX."""
