# Sourced by the scripts that run a command in a conda environment.
conda=$(command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-$CONDA_EXE}")

# use_conda NAME FILE: puts the environment that FILE describes first on the PATH, making it if need be.
use_conda() {
  # Not in the checkout: that is the plugin folder, which QGIS would have to search.
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pixeluq/$1 script
  if ! cmp -s "$2" "$prefix/environment.yml"; then
    [ -n "$conda" ] || { echo "This needs micromamba, mamba or conda." >&2; exit 1; }
    echo "Installing $(basename "$2") in $prefix (once; QGIS takes about 4 GB)" >&2
    rm -rf "$prefix"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create -q -p "$prefix" -f "$2" >&2
    cp "$2" "$prefix/environment.yml"
  fi
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  for script in "$prefix"/etc/conda/activate.d/*.sh; do
    . "$script" || true
  done
}
