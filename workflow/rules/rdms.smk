rule estimate_rdms:
    """A subject's patterns, to the RDMs of its regions."""
    input:
        patterns=session.inputs("patterns"),
        roi=session.inputs("roi"),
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


rule average_sessions:
    """The files in an RDM sheet, to each subject's mean over sessions."""
    input:
        rdms=session.inputs("rows"),
    output:
        directory(session.entry("average_sessions")),
    log:
        session.log("average_sessions"),
    priority: session.priority
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB


rule network_model:
    """A network and its stimuli, to an RDM for each layer."""
    input:
        stimuli=session.inputs("stimuli"),
    output:
        directory(session.entry("network_model")),
    log:
        session.log("network_model"),
    priority: session.priority
    conda:
        "../envs/networks.yaml"
    resources:
        **REQUEST,
    shell:
        JOB


rule feature_model:
    """A large array of features, to its RDM."""
    input:
        model=session.inputs("model"),
    output:
        directory(session.entry("feature_model")),
    log:
        session.log("feature_model"),
    priority: session.priority
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB
