from rsaflow.steps import (
    compare_models as compare_models,
    draw as draw,
    draw_maps as draw_maps,
    draw_models as draw_models,
    draw_rdms as draw_rdms,
    draw_subject as draw_subject,
    estimate as estimate,
    glm as glm,
    group_map as group_map,
    report as report,
    searchlight as searchlight,
)
