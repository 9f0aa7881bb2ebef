name: pixeluq
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - scipy
  - matplotlib
  - scikit-learn
  - distributed
  - pytest
  - pip
