# The demo. README.md in this folder explains every setting.
# Its data are simulated on the first run: "ventral" represents category, and "dorsal" shape.
output: results
seed: 0

data:
  bids: demo-data
  derivatives: demo-data/derivatives/fmriprep
  task: objects

rois:
  ventral: demo-data/derivatives/rois/ventral.nii.gz
  dorsal: demo-data/derivatives/rois/dorsal.nii.gz

models:
  category: {categories: resources/conditions.tsv, column: category}
  animacy: {categories: resources/conditions.tsv, column: animacy}
  shape: {features: resources/shape.tsv}

analyses:
  main:
    searchlight: {radius_mm: 6}
