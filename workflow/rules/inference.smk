# Analyses differ in their models, and so in their outputs.
for number, (analysis, models) in enumerate(plan.mapped.items(), 1):
    label = layout.safe(analysis)

    rule:
        """A subject's patterns, to a map of scores for each model."""
        name:
            "searchlight" + (f"_{number}" if number > 1 else "")
        input:
            unpack(plan.inputs("searchlight", "sub-{subject}_desc-" + label)),
        output:
            for_each(layout.SCORE_MAP, "model", models, analysis=label),
        log:
            log_of("searchlight", "sub-{subject}_desc-" + label),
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
