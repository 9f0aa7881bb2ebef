# Sourced by the scripts that need tools of their own. Each set is installed once, and again when
# its list changes.

# Not in the checkout: that is the plugin folder, which QGIS would have to search.
environments=${XDG_CACHE_HOME:-$HOME/.cache}/pixeluq
conda=$(command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")

# use_conda NAME FILE: puts the conda environment that FILE describes first on the PATH.
use_conda() {
  local prefix=$environments/$1 script
  if ! cmp -s "$2" "$prefix/environment.yml"; then
    [ -n "$conda" ] || { echo "This needs micromamba, mamba or conda." >&2; exit 1; }
    echo "Installing $(basename "$2") in $prefix (up to 4 GB, once)" >&2
    rm -rf "$prefix"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create -q -p "$prefix" -f "$2" >&2
    cp "$2" "$prefix/environment.yml"
  fi
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  for script in "$prefix"/etc/conda/activate.d/*.sh; do
    . "$script" || true
  done
}

# use_venv NAME FILE: the same for a virtual environment with the requirements in FILE.
use_venv() {
  local prefix=$environments/$1
  if ! cmp -s "$2" "$prefix/requirements.txt"; then
    python3 -m venv --clear "$prefix"
    "$prefix/bin/pip" install -q --no-compile -r "$2"
    cp "$2" "$prefix/requirements.txt"
  fi
  PATH=$prefix/bin:$PATH
}
