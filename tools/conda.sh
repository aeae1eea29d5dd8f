# shellcheck shell=bash
# Sourced by the scripts beside it. Compilers and Pythons come from conda-forge, and stay in $work.
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(realpath -m "${BUILD:-build}/release")

# environment NAME PACKAGE...
environment() {
    local prefix=$work/$1
    shift
    [[ -e $prefix/complete ]] && return
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
    touch "$prefix/complete"
}

# Into $work/pythonVERSION. The version may end in t, for the free-threaded build.
install_python() {
    local build=cp${1/./}
    [[ $1 == *t ]] || build=
    environment "python$1" "python=${1%t}" ${build:+"python_abi=*=*_$build"} pip
}
