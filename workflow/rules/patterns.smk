rule glm:
    """A subject's BOLD and events, to each run's betas and residuals."""
    input:
        bold=session.inputs("bold"),
        events=session.inputs("events"),
        confounds=session.inputs("confounds"),
        mask=session.inputs("mask"),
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
    """A subject's files in a patterns sheet, SPM model or FEAT folders, to patterns."""
    input:
        patterns=session.inputs("rows"),
        mask=session.inputs("mask"),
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
