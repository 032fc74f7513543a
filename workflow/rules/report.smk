rule figure:
    """Results, to one figure."""
    input:
        unpack(plan.inputs("figure")),
    output:
        with_sidecar(plan.pattern(layout.FIGURE)),
        plan.pattern(layout.VECTOR_FIGURE),
    log:
        log_of("figure"),
    conda:
        ENVIRONMENT
    shell:
        STEP


rule describe:
    """The description of the output as a BIDS derivative."""
    input:
        unpack(plan.inputs("describe", "dataset")),
    output:
        plan.pattern(layout.DESCRIPTION),
    log:
        log_of("describe", "dataset"),
    conda:
        ENVIRONMENT
    shell:
        STEP


rule write_report:
    """All results, to one HTML file."""
    input:
        unpack(plan.inputs("report", "study")),
    output:
        plan.pattern(layout.REPORT),
    log:
        log_of("report", "study"),
    conda:
        ENVIRONMENT
    shell:
        STEP
