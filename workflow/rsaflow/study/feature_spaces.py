"""An analysis's models, as feature spaces for encoding."""

from dataclasses import dataclass, replace

from rsa_core.analyses.encoding.spaces import FeatureSpace
from rsa_core.base import located
from rsa_core.rdms import RDMs
from rsaflow.config.models import Model
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.model_files import read_features, read_model


@dataclass(frozen=True)
class Spaces:
    """A model without `features` stands for any whose squared distances are its RDM."""

    names: list[str]
    features: dict[str, Model]  # tables; for a network's layer, the file of its squared distances
    others: Hypotheses
    project: bool

    @property
    def by_subject(self) -> list[str]:
        return [*(n for n, m in self.features.items() if m.by_subject), *self.others.by_subject]

    def of_subject(self, subject: str) -> Spaces:
        features = {name: model.of(subject) for name, model in self.features.items()}
        return replace(self, features=features, others=self.others.of_subject(subject))

    def widths(self) -> list[int | None]:
        """The number of each space's features, where a table tells."""
        tables = {name: m for name, m in self.features.items() if m.features}
        sizes = {name: read_features(m.files[0], m)[0][0].size for name, m in tables.items()}
        return [sizes.get(name) for name in self.names]

    def read(self, conditions: list[str]) -> list[FeatureSpace]:
        return [self._space(name, conditions) for name in self.names]

    def _space(self, name: str, conditions: list[str]) -> FeatureSpace:
        model = self.features.get(name)
        if model and model.features:
            table, labels, _ = read_features(model.features, model)
            with located(model.features):
                return FeatureSpace.of_table(name, table, labels, conditions)
        rdms = read_model(name, model) if model else self.others.rdms(name)
        return FeatureSpace.of_rdm(
            RDMs(rdms.values, rdms.conditions, name), conditions, self.project
        )
