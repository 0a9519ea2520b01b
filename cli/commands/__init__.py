"""Commands parse, call and print. They import the product inside their bodies, so `--help` starts fast."""
