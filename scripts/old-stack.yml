name: pixeluq-old-stack
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.9
  - gdal=3.3.2
  - numpy=1.20
  - scipy=1.5
  - matplotlib-base=3.3
  - scikit-learn=0.23
  - threadpoolctl=2.1
  - pyqt=5
  - pytest
