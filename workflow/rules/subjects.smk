rule glm:
    """A subject's BOLD and events, to each run's betas and residuals."""
    input:
        bold=session.reads("bold"),
        events=session.reads("events"),
        confounds=session.reads("confounds"),
        compcor_masks=session.reads("compcor_masks"),
        mask=session.reads("mask"),
    output:
        directory(session.entry("glm")),
    log:
        session.log("glm"),
    priority: session.priority
    group:
        "subject"
    conda:
        ENVIRONMENT
    threads: session.threads
    resources:
        **REQUEST,
    shell:
        JOB


rule gather_patterns:
    """The patterns or RDMs that a sheet lists, to the cache."""
    input:
        listed=session.reads(),
    output:
        directory(session.entry("gather_patterns")),
    log:
        session.log("gather_patterns"),
    priority: session.priority
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB


use rule gather_patterns as average_sessions with:
    output:
        directory(session.entry("average_sessions")),
    log:
        session.log("average_sessions"),


rule estimate_rdms:
    """A subject's patterns, to the RDMs of its regions."""
    input:
        patterns=session.needs,
        masks=session.reads(),
    output:
        directory(session.entry("estimate_rdms")),
    log:
        session.log("estimate_rdms"),
    priority: session.priority
    group:
        "subject"
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB


rule searchlight:
    """A subject's patterns, to a map of scores for each model."""
    input:
        patterns=session.needs,
        models=session.reads(),
    output:
        directory(session.entry("searchlight")),
    log:
        session.log("searchlight"),
    priority: session.priority
    conda:
        ENVIRONMENT
    threads: session.threads
    resources:
        **REQUEST,
    shell:
        JOB


use rule gather_patterns as gather_epochs with:
    output:
        directory(session.entry("gather_epochs")),
    log:
        session.log("gather_epochs"),
    conda:
        "../envs/meeg.yaml"
