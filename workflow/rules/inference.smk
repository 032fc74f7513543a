# Analyses differ in their models, and so in their outputs.
SEARCHLIGHTS = [
    name.split("/")[1] for name in plan.outputs if name.startswith("searchlight/")
]

for number, label in enumerate(SEARCHLIGHTS, 1):

    rule:
        """A subject's patterns, to a map of scores for each model."""
        name:
            "searchlight" if number == 1 else "searchlight_" + str(number)
        input:
            unpack(plan.inputs("searchlight", "sub-{subject}_desc-" + label)),
        output:
            planned("searchlight/" + label),
            plan.pattern(layout.SUBJECT_MAPS.replace("{analysis}", label)),
        log:
            log_of("searchlight", "sub-{subject}_desc-" + label),
        conda:
            ENVIRONMENT
        threads: 8
        shell:
            STEP


rule group_map:
    """All subjects' searchlights, to the group's maps of one test."""
    input:
        unpack(plan.inputs("group_map")),
    output:
        planned("group_map"),
        with_sidecar(plan.pattern(layout.PEAKS)),
    log:
        log_of("group_map"),
    conda:
        ENVIRONMENT
    threads: 8
    shell:
        STEP


if "group" in plan.outputs:

    rule compare_models:
        """All subjects' RDMs or movies, to the tables of one analysis."""
        input:
            unpack(plan.inputs("group", "{analysis}")),
        output:
            planned("group"),
        log:
            log_of("group", "{analysis}"),
        conda:
            ENVIRONMENT
        threads: 4
        shell:
            STEP
