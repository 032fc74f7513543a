rule estimate:
    """A subject's patterns, to the RDMs of one ROI entry."""
    input:
        unpack(plan.inputs("estimate")),
    output:
        plan.pattern(layout.ESTIMATED_RDMS),
    log:
        log_of("estimate"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule average:
    """A subject's files in an RDM sheet, to their mean over sessions."""
    input:
        unpack(plan.inputs("average")),
    output:
        plan.pattern(layout.GIVEN_RDMS),
    log:
        log_of("average"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule publish_rdm:
    """A region's RDM, as a labelled table."""
    input:
        unpack(plan.inputs("publish", "sub-{subject}_roi-{roi}_desc-{analysis}")),
    output:
        with_sidecar(plan.pattern(layout.SUBJECT_RDM)),
    log:
        log_of("publish", "sub-{subject}_roi-{roi}_desc-{analysis}"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


use rule publish_rdm as publish_stack with:
    output:
        with_sidecar(plan.pattern(layout.SUBJECT_STACK)),


rule reliability:
    """A subject's patterns, to the split-half reliability of each region."""
    input:
        unpack(plan.inputs("reliability")),
    output:
        plan.pattern(layout.RELIABILITY),
    log:
        log_of("reliability"),
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule quality:
    """All subjects' RDMs, to a table of their quality."""
    input:
        unpack(plan.inputs("quality", "{analysis}")),
    output:
        with_sidecar(plan.pattern(layout.QUALITY)),
    log:
        log_of("quality", "{analysis}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP
