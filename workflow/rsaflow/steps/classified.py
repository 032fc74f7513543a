"""All subjects' split halves or decodings, to their tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from rsa_core.base.errors import InputError
from rsa_core.inference.significance import correct, p_greater
from rsa_core.io.files import read_json
from rsa_core.io.rdm_files import region_names
from rsaflow.store.results import write_results
from rsa_core.io.tables import read_table
from rsa_core.base.labels import match


def run(
    subjects: dict[str, Path],
    rating: tuple[Path, str] | None,
    info: dict[str, Any],
    out: dict[str, Path],
) -> None:
    rows = [
        {"subject": s} | row for s, path in subjects.items() for row in read_json(path)["regions"]
    ]
    names = region_names((row["entry"], row["region"]) for row in rows)
    rows = [row | {"roi": names[row["entry"], row["region"]]} for row in rows]
    notes = [f"sub-{row['subject']}, {row['roi']}: {note}" for row in rows for note in row["notes"]]
    if not (rows := [row for row in rows if "p" in row]):
        raise InputError(notes[0])
    table = pd.DataFrame(rows)
    if "splithalf" in out:
        own = table[
            ["subject", "roi", "within", "between", "difference", "p", "conditions", "channels"]
        ]
        group = _group(own, ["within", "between", "difference"], own["difference"])
        write_results(
            out, {"splithalf": own, "splithalfgroup": group}, info, subjects.values(), notes
        )
        return
    own = table[["subject", "roi", "accuracy", "chance", "p", "channels"]]
    items = pd.concat(
        pd.DataFrame({k: row[k] for k in ("subject", "roi")} | row["items"]) for row in rows
    )
    tables = {"decodinggroup": _group(own, ["accuracy", "chance"], own["accuracy"] - own["chance"])}
    if rating:
        items["rating"] = _ratings(*rating, items["condition"].tolist())
        related = items.groupby(["subject", "roi"])[["rating", "score", "axis"]].corr("spearman")
        related = related.xs("rating", level=2).drop(columns="rating").add_prefix("rating_rho_")
        own = own.join(related, on=["subject", "roi"])
    tables |= {"decoding": own, "confusion": _confusion(rows), "items": items}
    write_results(out, tables, info, subjects.values(), notes)


def _group(table: pd.DataFrame, columns: list[str], effect: pd.Series) -> pd.DataFrame:
    """Each region's means, with a t test across subjects; for one subject, that subject's test."""
    effects, means = (
        own.groupby(table["roi"], sort=False) for own in (effect, table[[*columns, "p"]])
    )
    group, n = means.mean().assign(n=effects.size(), se=effects.sem()), effects.size()
    p = p_greater(effects.mean().to_numpy(), group["se"].to_numpy(), (n - 1).to_numpy())
    group["p"] = group.pop("p").where(n == 1, p)
    return group.assign(p_corrected=correct(group["p"].to_numpy(), "holm")).reset_index()


def _confusion(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Each region's shares of predictions, averaged over subjects."""
    means = {}
    for roi in dict.fromkeys(row["roi"] for row in rows):
        own = [
            pd.DataFrame(r["confusion"], r["classes"], r["classes"])
            for r in rows
            if r["roi"] == roi
        ]
        means[roi] = pd.concat(own).groupby(level=0, sort=False).mean().stack()
    return pd.concat(means, names=["roi", "true", "predicted"]).rename("share").reset_index()


def _ratings(path: Path, column: str, conditions: list[str]) -> Any:
    table = read_table(path, [column])
    labels = table.labels("condition" if table.has("condition") else 0)
    return table.numbers([table.position(column)])[match(conditions, labels, str(path)), 0]
