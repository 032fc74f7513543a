for name in rules_of_figures():

    rule:
        """Results, to figures."""
        name:
            name
        input:
            session.inputs(),
        output:
            directory(session.entry(name)),
        log:
            session.log(name),
        priority: session.priority
        group:
            "subject" if name == "draw_subject" else None
        conda:
            ENVIRONMENT
        resources:
            **REQUEST,
        shell:
            JOB


rule write_report:
    """All results, to one HTML file and the methods section."""
    input:
        session.inputs(),
    output:
        directory(session.entry("write_report")),
    log:
        session.log("write_report"),
    priority: session.priority
    conda:
        ENVIRONMENT
    resources:
        **REQUEST,
    shell:
        JOB
