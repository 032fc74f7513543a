from .analyses import (
    plot_by_region as plot_by_region,
    plot_covariate as plot_covariate,
    plot_matrix as plot_matrix,
    plot_power as plot_power,
    plot_region_space as plot_region_space,
)
from .arrangements import plot_dendrogram as plot_dendrogram, plot_mds as plot_mds
from .comparison import (
    plot_comparison as plot_comparison,
    plot_pairs as plot_pairs,
    plot_regions as plot_regions,
    plot_weights as plot_weights,
)
from .designs import plot_contrast as plot_contrast, plot_estimates as plot_estimates
from .dynamics import plot_generalization as plot_generalization, plot_latencies as plot_latencies
from .encoding import plot_remixing as plot_remixing
from .maps import plot_atlas as plot_atlas, plot_map as plot_map
from .model_map import plot_model_map as plot_model_map
from .quality import (
    plot_design as plot_design,
    plot_inflation as plot_inflation,
    plot_motion as plot_motion,
    plot_subjects as plot_subjects,
)
from .rdms import plot_rdm as plot_rdm
from .style import styled as styled
from .timecourses import plot_timecourses as plot_timecourses
