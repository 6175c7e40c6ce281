"""Result files to trials. A format is one file in `formats` and one line in `registry`."""
