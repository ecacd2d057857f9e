# Sourced by scripts/run and scripts/test: system packages, then a venv with gdviz in it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

qt_packages=(
    libegl1 libgl1 libfontconfig1 libglib2.0-0 libdbus-1-3 libx11-xcb1 libxkbcommon-x11-0
    libxcb-{cursor0,icccm4,image0,keysyms1,randr0,render-util0,shape0,sync1,util1,xfixes0,xkb1}
    fonts-dejavu-core
)

is_installed() {
    # Newer releases add t64 to some names.
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$1" "${1}t64" 2>/dev/null) == *ii* ]]
}

# On Debian or Ubuntu, install whichever of Qt's packages and the named ones are missing.
system_packages() {
    command -v apt-get >/dev/null || return 0
    local missing=() package answer
    for package in "${qt_packages[@]}" "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [[ -n $(fc-list :lang=zh 2>/dev/null) ]] || is_installed fonts-wqy-microhei || missing+=(fonts-wqy-microhei)
    [[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    ((${#missing[@]})) || return 0
    local install="apt-get update && apt-get install -y --no-install-recommends ${missing[*]}"
    echo "gdviz needs some system packages:" >&2
    echo "    sudo sh -c '$install'" >&2
    if ((EUID == 0)); then
        DEBIAN_FRONTEND=noninteractive sh -c "$install" >&2
    elif [[ -t 0 ]] && read -rp "Run that now? [y/N] " answer && [[ $answer == [yY]* ]]; then
        sudo sh -c "$install" >&2
    else
        echo "Going on without them." >&2
    fi
}

# Install gdviz with the given extras, such as [test], unless that has been done already.
python_packages() {
    local extras=${1:-} python=${PYTHON:-python3}
    if [[ ! -x $venv/bin/pip ]]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "gdviz needs Python 3.11 or newer. Name one, as in: PYTHON=python3.12 $0" >&2
            exit 1
        fi
        "$python" -m venv "$venv"
    fi
    local stamp=$venv/installed$extras
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        echo "Installing gdviz into $venv" >&2
        "$venv/bin/pip" install --quiet --editable "$root$extras" >&2
        cp "$root/pyproject.toml" "$stamp"
    fi
}
