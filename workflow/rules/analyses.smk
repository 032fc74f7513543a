rule model:
    """A network and its stimuli, or many features, to model RDMs."""
    input:
        unpack(plan.inputs("model")),
    output:
        plan.pattern(layout.MODEL_RDMS),
    log:
        log_of("model"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


rule classify:
    """A subject's patterns, to split-half correlations or decoding."""
    input:
        unpack(plan.inputs("classify")),
    output:
        plan.pattern(layout.CLASSIFIED),
    log:
        log_of("classify"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.runtime,
    shell:
        STEP


for name, key, outputs in shapes("extra", "analyse"):

    rule:
        """Cached results, to the tables of one of the analyses around RSA."""
        name:
            name
        input:
            unpack(plan.inputs("extra", key)),
        output:
            outputs,
        log:
            log_of("extra", key),
        conda:
            ENVIRONMENT
        resources:
            mem_mb=plan.mem_mb,
            runtime=plan.runtime,
        shell:
            STEP
