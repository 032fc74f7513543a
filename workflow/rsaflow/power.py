"""`rsaflow power`, which needs a config's models but no data yet."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rsa_core.base import InputError, located
from rsa_core.figures.looks import Looks, looking
from rsa_core.figures.style import styled
from rsa_core.geometry.comparators import default_comparator
from rsaflow.analyses import power
from rsaflow.config_files import parse_settings
from rsaflow.plan.checks import check_output
from rsaflow.store.figure_files import FigureFiles
from rsaflow.store.layout import safe
from rsaflow.store.manifest import NewResult, config_name, publish
from rsaflow.store.sidecars import with_sources
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import with_order
from rsaflow.yaml_files import read_config


def simulate_power(config: Path) -> str:
    """Publish each analysis's table and figure in power/, and return the tables as text."""
    content = read_config(config)
    content = {"data": {"rdms": "none"}} | content if isinstance(content, dict) else content
    with located(config):
        settings = parse_settings(content)
    if settings.data.bids and settings.data.bids.is_dir():
        check_output(settings)
    models = {name: with_order(m, settings.data.order) for name, m in settings.models.items()}
    told, files = [], {}
    tabled = [name for name, m in models.items() if m.files and m.fixed and not m.by_subject]
    for name, analysis in settings.analyses.items():
        controls, stem = analysis.control_for, f"power/desc-{safe(name)}_"
        scored = [n for n in analysis.models or models if n in tabled and n not in controls]
        if not scored or not set(controls) <= set(tabled):
            raise InputError(
                f"{config}: rsaflow power needs fixed models from tables. Add some. For a "
                f"network's layers, set analyses.{name}.power to {{}} and use rsaflow run."
            )
        altered = bool(analysis.transform or controls)
        usual = default_comparator(power.how(analysis)[0], analysis.model_scale, altered)
        comparison = analysis.comparator or usual, analysis.transform, analysis.sigma_k
        hypotheses = Hypotheses(scored, controls, models, *comparison).of(scored)
        design = analysis.power or power.Settings()
        results = power.simulate([], hypotheses, design, settings.seed, *power.how(analysis))
        with (
            TemporaryDirectory() as folder,
            styled(),
            looking(Looks(width_mm=settings.figures.width_mm)),
        ):
            results.write(Path(folder), power.TABLES)
            FigureFiles(Path(folder), settings.figures.format).write("curves", *power.draw(results))
            for file in Path(folder).iterdir():
                is_sidecar = file.suffix == ".json"
                stored = with_sources(file, hypotheses.files()) if is_sidecar else file.read_bytes()
                files[stem + file.name] = NewResult(stored, "power")
        text = results.tables["power"].to_string(index=False, float_format="{:g}".format)
        told.append(f"Analysis {name}, with the models {', '.join(scored)}:\n{text}")
        told[-1] += f"\nSee {settings.output / stem}curves.png"
    told += publish(settings.output, config_name(config, settings.output, "power"), files)
    return "\n\n".join(told)
