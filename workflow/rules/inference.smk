rule compare_models:
    """All subjects' RDMs, to the tables of one analysis."""
    input:
        rdms=session.inputs("rdms"),
        models=session.inputs("models"),
    output:
        directory(session.entry("compare_models")),
    log:
        session.log("compare_models"),
    priority: session.priority
    conda:
        ENVIRONMENT
    threads: session.threads
    resources:
        **REQUEST,
    shell:
        JOB


rule time_courses:
    """All subjects' RDM movies, to the tables of one analysis."""
    input:
        rdms=session.inputs("rdms"),
        models=session.inputs("models"),
    output:
        directory(session.entry("time_courses")),
    log:
        session.log("time_courses"),
    priority: session.priority
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB


rule searchlight:
    """A subject's patterns, to a map of scores for each model."""
    input:
        patterns=session.inputs("patterns"),
        models=session.inputs("models"),
        anatomy=session.inputs("surfaces", "like"),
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


rule group_maps:
    """All subjects' searchlights, to the group's maps of each test."""
    input:
        maps=session.inputs("maps"),
        anatomy=session.inputs("surfaces", "like"),
    output:
        directory(session.entry("group_maps")),
    log:
        session.log("group_maps"),
    priority: session.priority
    conda:
        ENVIRONMENT
    threads: session.threads
    resources:
        **REQUEST,
    shell:
        JOB
