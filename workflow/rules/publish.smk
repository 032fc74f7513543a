rule publish:
    """A target's cached results, to their readable names. Files in the way are kept."""
    input:
        session.needs,
    output:
        report(
            directory(session.entry("publish")),
            patterns=["{kind,Figures|Tables}/{name}"],
            category="{kind}",
        ),
    log:
        session.log("publish"),
    priority: session.priority
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB


rule published_file:
    """Lets another rule, or the command line, ask for one result by its name."""
    input:
        session.publisher_of,
    output:
        str(session.output / "{result}"),
    wildcard_constraints:
        result=result_names(),
    localrule: True


checkpoint await_files:
    """As a module: the models, masks or RDMs that the other rules make come before the plan."""
    input:
        lambda wildcards: session.awaited[wildcards.stage],
    output:
        touch(session.output / layout.READY),
    localrule: True
