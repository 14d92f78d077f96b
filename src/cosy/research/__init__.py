"""Run ablations, baselines, probes and studies, and compute their statistics."""
