"""`rsaflow power`, which needs a config's models but no data yet."""

from pathlib import Path

from rsa_core.base import options
from rsa_core.base.errors import InputError, located
from rsaflow.config_files import parse_settings, read_config
from rsaflow.store.figure_files import FigureFiles
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.store.results import read_result
from rsaflow.plan.checks import check_output
from rsaflow.plan.layout import safe
from rsaflow.settings import Power
from rsaflow.steps import draw_analyses, power


def simulate_power(config: Path) -> str:
    """Write each analysis's table and figure to power/, and return the tables as text."""
    content = read_config(config)
    with located(config):
        settings = parse_settings(
            {"data": {"rdms": "none"}} | content if isinstance(content, dict) else content
        )
    if settings.data.bids and settings.data.bids.is_dir():
        check_output(settings)
    told = []
    for name, analysis in settings.analyses.items():
        models, controls = settings.models, analysis.control_for
        tabled = [n for n, m in models.items() if m.files and m.fixed and not m.by_subject]
        scored = [n for n in analysis.models or models if n in tabled and n not in controls]
        if not scored or not set(controls) <= set(tabled):
            raise InputError(
                f"{config}: rsaflow power needs fixed models from tables. Add some. For a "
                f"network's layers, set analyses.{name}.power to {{}} and use rsaflow run."
            )
        altered = bool(analysis.transform or controls)
        usual = options.default_comparator("crossnobis", analysis.model_scale, altered)
        comparison = analysis.comparator or usual, analysis.transform, analysis.sigma_k
        hypotheses = Hypotheses(scored, controls, models, *comparison).of(scored)
        table = settings.output / "power" / f"desc-{safe(name)}_power.tsv"
        figure = table.with_name(f"desc-{safe(name)}_curves.png")
        power.run(hypotheses, analysis.power or Power(), settings.seed, {"power": table})
        draw_analyses.run(
            {"power": table}, FigureFiles({"power": figure}, settings.figures.format, [table])
        )
        text = read_result(table).to_string(index=False, float_format="{:g}".format)
        told.append(f"Analysis {name}, with the models {', '.join(scored)}:\n{text}\nSee {figure}")
    return "\n\n".join(told)
