"""The jobs of the analyses around RSA that one analysis asks for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsa_core import options
from rsa_core.errors import InputError, counted, listing
from rsa_core.io.model_files import read_categories
from rsa_core.io.participants import read_covariates
from rsa_core.io.tables import read_table
from rsa_core.labels import match
from rsa_core.plan import costs, layout
from rsa_core.plan.layout import safe
from rsa_core.plan.sources import RdmFiles, all_files
from rsa_core.settings import Model

if TYPE_CHECKING:
    from rsa_core.plan.analysis import AnalysisPlan


class Extras:
    """Checks their settings. `categories` and `terms` are what the searchlight needs of them."""

    def __init__(self, parent: "AnalysisPlan") -> None:
        self.parent, self.plan, self.study = parent, parent.plan, parent.study
        self.analysis, self.seed = parent.analysis, parent.settings.seed
        self.categories: Model | None = None
        self.terms: Any = None
        own = self.analysis
        asked = [
            own.split_half,
            own.decoding,
            own.between_regions,
            own.identification,
            own.covariates,
        ]
        if self.study.has_time and any(asked):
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
        own, parent, n_subjects = self.analysis, self.parent, len(self.study.subjects)
        n_regions, pairs = parent.sources.n_regions, parent.size.pairs
        reading = costs.rdms(parent.size, 3 * n_regions * n_subjects)
        if (own.split_half or own.between_regions or own.identification) and not rdms:
            raise InputError("split_half, between_regions and identification need rois. Add some.")
        if own.split_half:
            self._plan_classes(["splithalf", "splithalfgroup"], own.split_half.n_permutations, None)
        if (decoding := own.decoding) and rdms:
            rating = decoding.rating and (decoding.rating, decoding.rating_column)
            tables = ["decoding", "decodinggroup", "confusion", "items"]
            self._plan_classes(tables, decoding.n_permutations, rating)
        if between := own.between_regions:
            across = between.across or ("subjects" if n_subjects > 1 else "runs")
            halves, whole = (halves, {}) if across == "runs" else ({}, rdms)
            settings = {"rdms": whole, "halves": halves, "n_permutations": between.n_permutations}
            seconds = (
                8
                * max(len(halves), 1)
                * between.n_permutations
                * pairs
                * n_regions
                * (n_regions + 200)
                / costs.FLOPS
            )
            needs, cost = (
                [*all_files(whole), *halves.values()],
                reading._replace(seconds=60 + seconds),
            )
            self._add("between_regions", ["betweenregions"], settings | self._models(), cost, needs)
        if identification := own.identification:
            settings = {"rdms": rdms, "n_bootstrap": own.n_bootstrap} | identification.model_dump()
            n = min(2500, n_subjects * (len(identification.rois) or n_regions))
            cost = costs.Cost(
                reading.bytes + 60 * n * (n + pairs), 60 + 300 * n * pairs * (n + 500) / costs.FLOPS
            )
            self._add(
                "identification", ["identification", "thresholds"], settings, cost, all_files(rdms)
            )
        if self.terms and rdms:
            scores = parent.section["tables"].get("subjects")
            distances = rdms if parent.unbiased or not scores else {}
            settings = {"scores": scores, "rdms": distances, "terms": self.terms}
            settings["n_permutations"] = own.n_permutations
            needs = [*filter(None, [scores]), *all_files(distances)]
            cost = costs.Cost(reading.bytes + 300 * own.n_permutations * n_regions, 120)
            self._add("covariates", ["covariates", "measures"], settings, cost, needs)
        if own.power:
            cost = costs.Cost(reading.bytes, 10 * own.power.studies * (1 + pairs / 4000))
            self._add("power", ["power"], {"settings": own.power} | self._models(), cost, [])

    def _models(self) -> dict[str, Any]:
        hypotheses = self.parent.hypotheses
        shared = [
            n for n in hypotheses.scored if (m := hypotheses.models[n]).fixed and not m.by_subject
        ]
        return {"hypotheses": hypotheses.of(shared)}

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
            work = (
                decoding * 40 * n_permutations * sources.n_regions * size.rows**2 * size.conditions
            )
            cost = costs.Cost(cost.bytes + 200e6, 8 * cost.seconds + work / costs.FLOPS)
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
        arguments = (
            arguments | {"out": tables} | ({} if step == "classified" else {"seed": self.seed})
        )
        reads = [*reads, *(arguments["hypotheses"].files() if "hypotheses" in arguments else ())]
        reads += [self.table] if step == "covariates" else []
        self.plan.add("extra", key, arguments, cost, needs=needs, reads=reads, step=step)
        self.plan.shape("extra", key, tables.values())
        self.plan.aim("tables", tables.values())
        parent.section["tables"] |= tables
        parent.section.setdefault("extras", []).append(names[step == "classified"])
        drawing = costs.rdms(parent.size, 40 * parent.sources.n_regions)
        parent.draw("draw_analyses", names[:1], {"tables": tables}, drawing, tables.values())
