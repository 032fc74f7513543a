from . import figures as figures
from .analyses.between_regions import between_regions as between_regions
from .analyses.connectivity import connectivity as connectivity
from .analyses.contrasts import contrast as contrast
from .analyses.covariates import regress as regress
from .analyses.cross_decoding import cross_decode as cross_decode
from .analyses.decoding import decode as decode
from .analyses.encoding.encode import encode as encode
from .analyses.encoding.remixing import remix as remix
from .analyses.encoding.significance import evaluate_encoding as evaluate_encoding
from .analyses.identification import identify as identify
from .analyses.intersubject import intersubject as intersubject
from .analyses.pcm.comparison import fit_pcm as fit_pcm
from .analyses.pcm.correlation import pcm_correlation as pcm_correlation
from .analyses.power import power as power
from .analyses.regression import partition_variance as partition_variance
from .analyses.split_half import split_half as split_half
from .api.dynamics import (
    decode_over_time as decode_over_time,
    fuse as fuse,
    granger as granger,
    temporal_generalization as temporal_generalization,
)
from .api.epochs import read_epochs as read_epochs
from .api.first_level import fit_glm as fit_glm
from .api.group_maps import (
    group_map as group_map,
    intersubject_searchlight as intersubject_searchlight,
    warp_map as warp_map,
)
from .api.movies import (
    contrast_movies as contrast_movies,
    estimate_movie as estimate_movie,
    evaluate_movies as evaluate_movies,
)
from .api.networks import (
    learn_distances as learn_distances,
    network_model as network_model,
    small_network as small_network,
)
from .api.searchlights import (
    decoding_searchlight as decoding_searchlight,
    pcm_searchlight as pcm_searchlight,
    run_searchlight as run_searchlight,
)
from .api.text_networks import text_model as text_model
from .base.errors import InputError as InputError
from .geometry.estimation import estimate_rdms as estimate_rdms
from .geometry.transforms import Transform as Transform, transform_rdms as transform_rdms
from .inference.cells import Cells as Cells
from .inference.comparison import compare as compare
from .inference.evaluation import evaluate as evaluate
from .inference.information import information_test as information_test
from .inference.models import (
    category_model as category_model,
    feature_model as feature_model,
    manifold_model as manifold_model,
    select_model as select_model,
    single_features as single_features,
    step_model as step_model,
    subject_model as subject_model,
    weighted_model as weighted_model,
)
from .inference.results import Evaluation as Evaluation
from .io.rdm_files import read_rdms as read_rdms, write_rdms as write_rdms
from .learning.training import rdm_loss as rdm_loss
from .patterns import Patterns as Patterns
from .rdms import RDMs as RDMs

__version__: str
