"""Model-based fusion: what a movie shares with an fMRI region and one model alone."""

from typing import Annotated, Any

from pydantic import Field

from rsa_core.base import InputError, check_choice, listing
from rsa_core.rdms import RDMs
from rsaflow.analyses import courses
from rsaflow.analyses.declaration import Analysis, Context, Row, Work
from rsaflow.calls import call
from rsaflow.config.analysis import Combined
from rsaflow.config.sections import Name, Section, Several
from rsaflow.store.rdms import RdmFiles, read_movies, with_combined
from rsaflow.store.tables import Results, Schema
from rsaflow.study.hypotheses import Hypotheses

TABLES = [
    Schema("fusion", "subject roi model", "time commonality"),
    Schema("fusioncourses", "roi test model", "time effect se t p_fwe"),
    Schema("fusionpeaks", "roi test model", "time", "effect t p_fwe n size"),
]


class Settings(Section):
    regions: Annotated[Several[Name], Field(min_length=1)] | None = None


def plan(settings: Settings, context: Context) -> Work:
    courses.require_time(context)
    models = context.models.shared()
    regions = settings.regions or [
        name for name in models.scored if name in context.library.measured
    ]
    for name in regions:
        check_choice("fixed model", name, models.scored)
    if not regions or len(set(regions)) == len(models.scored):
        raise InputError(
            'It needs a model from "rdms", or one that "regions" names; and another fixed model, '
            "whose part in their shared variance is wanted. Add them."
        )
    given = context.rdms, context.settings.combine, models, regions
    return Work(
        call(combine, *given, courses.about(context)), context.comparing(models, context.n_times)
    )


def combine(
    _: list[Row],
    rdms: RdmFiles,
    combined: Combined,
    models: Hypotheses,
    regions: list[str],
    info: Row,
) -> Results:
    from rsa_core.analyses.dynamics.fusion import fusion_courses

    (scored, comparison), found = models.read(), []
    fixed = [model for model in scored if isinstance(model, RDMs)]
    brains, others = (
        [m for m in fixed if (m.names[0] in regions) == kind] for kind in (True, False)
    )
    how = comparison, info["n_permutations"], info["seed"]
    for roi, parts in with_combined(rdms, combined).items():
        movies = list(read_movies(parts).values())
        found.append(({"roi": roi}, fusion_courses(movies, brains, others, *how)))
    return courses.stacked(found, TABLES, info | {"regions": regions})


def draw(results: Results) -> tuple[Any, str]:
    figure, caption = courses.draw(results)
    return (
        figure,
        f"The variance shared with an fMRI region that one model alone explains. {caption}",
    )


def methods(results: Results) -> str:
    return (
        f"We fused the movies with the RDMs of {listing(results.info['regions'], 30)} "
        "[@Cichy2014]. A "
        "model's commonality [@Hebart2018] was the squared semipartial correlation of movie and "
        "region given the other models, less that given all models, less its mean over "
        "relabellings "
        "of the conditions. It was tested by flipping the subjects' signs, with threshold-free "
        "cluster enhancement over time."
    )


REFERENCES = """
@article{Cichy2014,
  author = {Cichy, R. M. and Pantazis, D. and Oliva, A.},
  title = {Resolving human object recognition in space and time},
  journal = {Nature Neuroscience},
  year = {2014}, volume = {17}, pages = {455--462}
}

@article{Hebart2018,
  author = {Hebart, M. N. and Bankson, B. B. and Harel, A. and Baker, C. I. and Cichy, R. M.},
  title = {The representational dynamics of task and object processing in humans},
  journal = {eLife},
  year = {2018}, volume = {7}, pages = {e32816}
}
"""
ANALYSIS = Analysis(
    "fusion",
    Settings,
    plan,
    TABLES,
    draw,
    courses.findings,
    methods,
    over_time=True,
    references=REFERENCES,
)
