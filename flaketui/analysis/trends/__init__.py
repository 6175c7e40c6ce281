"""How results change from one run to the next."""
