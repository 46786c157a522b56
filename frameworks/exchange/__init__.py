"""Files in and out. Every import goes the same way: read, recognise, validate, apply."""
