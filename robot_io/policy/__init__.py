"""Private. From a manifest and an ONNX file to joint targets."""
