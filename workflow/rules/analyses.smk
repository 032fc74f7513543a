for name in rules_of_analyses():

    rule:
        """A stage of one of the analyses around RSA."""
        name:
            name
        input:
            session.inputs(),
        output:
            directory(session.entry(name)),
        log:
            session.log(name),
        priority: session.priority
        conda:
            ENVIRONMENT
        threads: session.threads
        resources:
            **REQUEST,
        shell:
            JOB
