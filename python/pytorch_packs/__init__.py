"""The trusted Python of kernseal: it runs packs that are written in PyTorch, and imports problems."""
