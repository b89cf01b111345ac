"""Inference: in this process with onnxruntime, or on a server."""
