rule searchlight:
    """A subject's patterns, to a map of scores for each model."""
    input:
        unpack(plan.inputs("searchlight", "sub-{subject}_desc-{analysis}")),
    output:
        for_each(layout.SCORE_MAP, "model", plan.settings.models or ["none"]),
    log:
        log_of("searchlight", "sub-{subject}_desc-{analysis}"),
    conda:
        ENVIRONMENT
    threads: 8
    shell:
        STEP


rule compare_models:
    """All subjects' RDMs, to the tables of one analysis."""
    input:
        unpack(plan.inputs("group", "{analysis}")),
    output:
        for_each(layout.GROUP_TABLE, "table", layout.TABLES),
    log:
        log_of("group", "{analysis}"),
    conda:
        ENVIRONMENT
    threads: 4
    shell:
        STEP
