# The outputs of these rules depend on the study, and on the models of each analysis.
for name, key, outputs in shapes("searchlight", "searchlight"):

    rule:
        """A subject's patterns, to a map of scores for each model."""
        name:
            name
        input:
            unpack(plan.inputs("searchlight", key)),
        output:
            outputs,
        log:
            log_of("searchlight", key),
        conda:
            ENVIRONMENT
        threads: plan.threads
        resources:
            mem_mb=plan.mem_mb,
            runtime=plan.runtime,
        shell:
            STEP


for name, key, outputs in shapes("group_map", "group_map"):

    rule:
        """All subjects' searchlights, to the group's maps of one test."""
        name:
            name
        input:
            unpack(plan.inputs("group_map", key)),
        output:
            outputs,
        log:
            log_of("group_map", key),
        conda:
            ENVIRONMENT
        threads: plan.threads
        resources:
            mem_mb=plan.mem_mb,
            runtime=plan.runtime,
        shell:
            STEP


for name, key, outputs in shapes("group", "compare_models"):

    rule:
        """All subjects' RDMs or movies, to the tables of one analysis."""
        name:
            name
        input:
            unpack(plan.inputs("group", key)),
        output:
            outputs,
        log:
            log_of("group", key),
        conda:
            ENVIRONMENT
        threads: plan.threads
        resources:
            mem_mb=plan.mem_mb,
            runtime=plan.runtime,
        shell:
            STEP
