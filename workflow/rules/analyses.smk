for name in further_rules():

    rule:
        """A stage of one of the analyses around RSA, some figures, or the report."""
        name:
            name
        input:
            results=session.needs,
            files=session.reads(),
        output:
            directory(session.entry(name)),
        log:
            session.log(name),
        priority: session.priority
        group:
            "subject" if name == "draw_subject" else None
        conda:
            ENVIRONMENT
        threads: session.threads
        resources:
            **REQUEST,
        shell:
            JOB
