"""Reading and writing files safely: decoding, size limits, locks and redaction."""
