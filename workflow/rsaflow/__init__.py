"""The pipeline: from a config and a study to published results, through Snakemake."""
