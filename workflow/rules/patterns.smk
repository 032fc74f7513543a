rule glm:
    """One run's BOLD and events, to betas and residuals."""
    input:
        unpack(plan.inputs("glm")),
    output:
        with_sidecar(plan.pattern(layout.RUN_PATTERNS)),
        plan.pattern(layout.RUN_MASK),
    log:
        log_of("glm"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule gather:
    """A subject's files in a patterns sheet, to patterns."""
    input:
        unpack(plan.inputs("gather")),
    output:
        with_sidecar(plan.pattern(layout.SHEET_PATTERNS)),
    log:
        log_of("gather"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP
