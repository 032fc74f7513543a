for name, key, outputs in shapes("draw", "draw"):

    rule:
        """An analysis's results, to figures."""
        name:
            name
        input:
            unpack(plan.inputs("draw", key)),
        output:
            outputs,
        log:
            log_of("draw", key),
        conda:
            ENVIRONMENT
        resources:
            mem_mb=plan.mem_mb,
            runtime=plan.runtime,
        shell:
            STEP


rule draw_subject:
    """A subject's runs and regions, to a figure for quality control."""
    input:
        unpack(plan.inputs("draw", "sub-{subject}_quality")),
    output:
        with_sidecar(plan.pattern(layout.FIGURE, key="sub-{subject}_quality")),
    log:
        log_of("draw", "sub-{subject}_quality"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule write_report:
    """All results, to one HTML file and the methods section."""
    input:
        unpack(plan.inputs("report", "study")),
    output:
        report(plan.pattern(layout.REPORT), category="Report"),
        plan.pattern(layout.METHODS),
        plan.pattern(layout.REFERENCES),
    log:
        log_of("report", "study"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule record:
    """Check that the results are current, and record how they were made."""
    input:
        unpack(plan.inputs("record")),
    output:
        plan.pattern(layout.STOCK),
    log:
        log_of("record"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP
