"""Confirms findings by running them. Only worker processes and the scripts that they run import torch."""
