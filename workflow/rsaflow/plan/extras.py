"""The jobs of the analyses around RSA that one analysis asks for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsa_core.base import options
from rsa_core.base.errors import InputError, counted, listing
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_categories
from rsaflow.study.participants import read_covariates
from rsa_core.io.rdm_files import RdmFiles, all_files
from rsa_core.io.tables import read_table
from rsa_core.base.labels import match
from rsaflow.plan import costs, layout
from rsaflow.plan.layout import safe
from rsaflow.settings import BetweenRegions, Identification, Model

if TYPE_CHECKING:
    from rsaflow.plan.analysis import AnalysisPlan


class Extras:
    """Checks their settings. `categories` and `terms` are what the searchlight needs of them."""

    def __init__(self, parent: "AnalysisPlan") -> None:
        self.parent, self.plan, self.study = parent, parent.plan, parent.study
        self.analysis, self.seed = parent.analysis, parent.settings.seed
        self.categories: Model | None = None
        self.terms: Any = None
        own = self.analysis
        of_regions = own.between_regions or own.identification or own.covariates
        if self.study.has_time and (own.split_half or own.decoding or of_regions):
            raise InputError("Only models and power can be analysed over time. Remove the rest.")
        if own.split_half or own.decoding:
            runs = (self.study.shown[subject].values() for subject in self.study.subjects)
            if self.study.rdms or not any(map(options.has_repeats, runs)):
                raise InputError("split_half and decoding need patterns that repeat across runs.")
        if own.decoding and own.decoding.categories:
            self.categories = Model(categories=own.decoding.categories, column=own.decoding.column)
            known = list(read_categories(self.categories))
            match(self.study.conditions, known, str(own.decoding.categories))
        if own.covariates:
            self._read_terms(own.covariates.table, own.covariates.columns)

    def plan_jobs(self, rdms: RdmFiles, halves: dict[str, Path]) -> None:
        own = self.analysis
        if (own.split_half or own.between_regions or own.identification) and not rdms:
            raise InputError("split_half, between_regions and identification need rois. Add some.")
        if own.split_half:
            self._plan_classes(["splithalf", "splithalfgroup"], own.split_half.n_permutations, None)
        if (decoding := own.decoding) and rdms:
            rating = decoding.rating and (decoding.rating, decoding.rating_column)
            tables = ["decoding", "decodinggroup", "confusion", "items"]
            self._plan_classes(tables, decoding.n_permutations, rating)
        if own.between_regions:
            self._plan_between(own.between_regions, rdms, halves)
        if own.identification:
            self._plan_identification(own.identification, rdms)
        if self.terms and rdms:
            self._plan_covariates(rdms)
        if own.power:
            models, cost = self._shared_models(), costs.power(self.parent.size, own.power.studies)
            arguments = {"settings": own.power, "hypotheses": models, "seed": self.seed}
            self._add("power", ["power"], arguments, cost, [], models.files())

    def _plan_between(self, own: BetweenRegions, rdms: RdmFiles, halves: dict[str, Path]) -> None:
        across = own.across or ("subjects" if len(self.study.subjects) > 1 else "runs")
        halves, rdms = (halves, {}) if across == "runs" else ({}, rdms)
        models, needs = self._shared_models(), [*all_files(rdms), *halves.values()]
        arguments = {"rdms": rdms, "halves": halves, "hypotheses": models, "seed": self.seed}
        arguments["n_permutations"] = own.n_permutations
        cost = costs.between_regions(*self._sizes, max(len(halves), 1) * own.n_permutations)
        self._add("between_regions", ["betweenregions"], arguments, cost, needs, models.files())

    def _plan_identification(self, own: Identification, rdms: RdmFiles) -> None:
        arguments = {"rdms": rdms, "n_bootstrap": self.analysis.n_bootstrap, "seed": self.seed}
        tables = ["identification", "thresholds"]
        cost = costs.identification(*self._sizes, len(own.rois))
        self._add("identification", tables, arguments | own.model_dump(), cost, all_files(rdms))

    def _plan_covariates(self, rdms: RdmFiles) -> None:
        scores = self.parent.section["tables"].get("subjects")
        distances = rdms if self.parent.unbiased or not scores else {}
        arguments = {"scores": scores, "rdms": distances, "terms": self.terms, "seed": self.seed}
        arguments["n_permutations"] = self.analysis.n_permutations
        needs = [*filter(None, [scores]), *all_files(distances)]
        cost = costs.covariates(*self._sizes, self.analysis.n_permutations)
        self._add("covariates", ["covariates", "measures"], arguments, cost, needs, [self.table])

    @property
    def _sizes(self) -> tuple[costs.Size, int, int]:
        return self.parent.size, len(self.study.subjects), self.parent.sources.n_regions

    def _shared_models(self) -> Hypotheses:
        own = self.parent.hypotheses
        return own.of([n for n in own.scored if (m := own.models[n]).fixed and not m.by_subject])

    def _read_terms(self, table: Path | None, columns: list[str]) -> None:
        from rsa_core.analyses.covariates import Terms

        data, subjects = self.parent.settings.data, self.study.subjects
        self.table = table or (data.bids or data.source.parent) / "participants.tsv"
        self.terms = Terms.of(subjects, read_covariates(self.table, columns, subjects))
        if lacking := [subject for subject in subjects if subject not in self.terms.subjects]:
            self.parent.section["notes"].append(
                f"The covariates leave out {counted(len(lacking), 'subject')} without a value in "
                f"{self.table}: {listing(lacking, 50)}."
            )

    def _plan_classes(self, tables: list[str], n_permutations: int, rating: Any) -> None:
        sources, decoding, subjects = self.parent.sources, "decoding" in tables, {}
        categories = self.categories if decoding else None
        if rating:
            read_table(rating[0], [rating[1]])
        for subject in self.study.subjects:
            regions, links = sources.regions_of(subject)
            key = f"sub-{safe(subject)}_desc-{safe(self.parent.name)}_{tables[0]}"
            subjects[subject] = out = self.plan.path(layout.CLASSIFIED, key=key)
            own = {"regions": regions, "decoding": decoding, "categories": categories, "out": out}
            own |= {"n_permutations": n_permutations, "seed": self.seed}
            own["exclude"] = self.study.excluded_of(subject)
            links["reads"] += categories.files if categories else []
            cost, size = sources.cost(subject, list(regions)), sources.checks.size(subject)
            cost = costs.classify(size, cost, decoding * n_permutations * sources.n_regions)
            self.plan.add("classify", key, own, cost, **links)
            self.plan.own[subject].append(out)
        info = {
            "n_permutations": n_permutations,
            "decoded": "categories" if categories else "conditions",
        }
        own = {"subjects": subjects, "rating": rating, "info": info}
        cost = costs.rdms(self.parent.size, 20 * sources.n_regions * len(subjects))
        self._add("classified", tables, own, cost, subjects.values(), rating[:1] if rating else ())

    def _add(
        self,
        step: str,
        names: list[str],
        arguments: dict[str, Any],
        cost: costs.Cost,
        needs: Iterable[Path],
        reads: Iterable[Path] = (),
    ) -> None:
        """A job that writes these tables, and one that draws them."""
        parent, key = self.parent, f"desc-{safe(self.parent.name)}_{names[0]}"
        tables = {
            t: self.plan.path(layout.GROUP_TABLE, analysis=parent.name, table=t) for t in names
        }
        arguments = arguments | {"out": tables}
        self.plan.add("extra", key, arguments, cost, needs=needs, reads=reads, step=step)
        self.plan.shape("extra", key, tables.values())
        self.plan.aim("tables", tables.values())
        parent.section["tables"] |= tables
        parent.section.setdefault("extras", []).append(names[step == "classified"])
        drawing = costs.rdms(parent.size, 40 * parent.sources.n_regions)
        parent.draw("draw_analyses", names[:1], {"tables": tables}, drawing, tables.values())
