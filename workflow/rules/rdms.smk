rule estimate:
    """A subject's patterns, to the RDMs of one ROI entry."""
    input:
        unpack(plan.inputs("estimate")),
    output:
        plan.pattern(layout.ESTIMATED_RDMS),
    log:
        log_of("estimate"),
    conda:
        ENVIRONMENT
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
    conda:
        ENVIRONMENT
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
    conda:
        ENVIRONMENT
    shell:
        STEP


use rule publish_rdm as publish_stack with:
    output:
        with_sidecar(plan.pattern(layout.SUBJECT_STACK)),
