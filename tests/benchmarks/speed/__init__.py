"""The speed benchmarks, each a `measure(folder, options)` that gives tables, and the rig that they share."""
