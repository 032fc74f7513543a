"""The strength of each region's responses."""

from rsa_core.analyses.strength import strength

from rsaflow.analyses.declaration import Analysis, MapKind, Work
from rsaflow.calls import call
from rsaflow.config.sections import Section
from rsaflow.store.tables import Results, Schema

TABLES = [Schema("strength", text="subject roi", numbers="strength")]
MAPS = MapKind("strength", "response strength", "measured the strength of responses")


class Settings(Section):
    power: float = 2


def plan(settings, context):
    return Work(call(combine, settings.power), in_region=call(strength, settings.power))


def combine(rows, power: float):
    import pandas as pd

    return Results({"strength": pd.DataFrame(rows)}, {"power": power})


def draw(results):
    from rsa_core.figures.layout import panels

    figure, (ax,) = panels(1, 1, 4, 3)
    ax.plot("roi", "strength", "o", data=results.tables["strength"])
    return figure, "Each subject's strength of responses."


def findings(results):
    return [f"The mean strength is {results.tables['strength']['strength'].mean():.3g}."]


def methods(results):
    return f"We averaged the betas' sizes to the power of {results.info['power']:g} [@Haxby2001]."


ANALYSIS = Analysis("strength", Settings, plan, TABLES, draw, findings, methods, MAPS)
