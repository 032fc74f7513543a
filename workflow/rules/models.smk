rule feature_model:
    """A large array of features, or a network's stimuli, to model RDMs."""
    input:
        session.reads(),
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


use rule feature_model as network_model with:
    output:
        directory(session.entry("network_model")),
    log:
        session.log("network_model"),
    conda:
        "../envs/networks.yaml"


use rule network_model as train_network with:
    output:
        directory(session.entry("train_network")),
    log:
        session.log("train_network"),
    conda:
        "../envs/networks.yaml"


rule compare_models:
    """All subjects' RDMs, movies or maps, to the group's tests of the models."""
    input:
        subjects=session.needs,
        models=session.reads(),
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


use rule compare_models as time_courses with:
    output:
        directory(session.entry("time_courses")),
    log:
        session.log("time_courses"),


use rule compare_models as group_maps with:
    output:
        directory(session.entry("group_maps")),
    log:
        session.log("group_maps"),
