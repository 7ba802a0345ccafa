# The environment of run_all.sh, for conda users. From the checkout:
#   conda env create -f environment.yml && conda activate atlasite && atlasite run
name: atlasite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - -e .[dgl,lab]
