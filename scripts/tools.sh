#!/usr/bin/env bash
# Makes each named tool available in .tools/bin: a suitable one from PATH if there is one,
# otherwise a pinned build from conda-forge, kept in a cache folder that checkouts share.
set -euo pipefail

links="$(cd "$(dirname "$0")/.." && pwd)/.tools/bin"
cache="${METRICMETA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/metricmeta}"
prometheus_module=github.com/prometheus/prometheus@v0.317.0
alertmanager_module=github.com/prometheus/alertmanager@v0.35.1

# Sets the conda package if there is one, the oldest version that will do, and the arguments that print a version.
describe() {
  case "$1" in
    node) package=nodejs=26.10.0 oldest=26.0 version_args=--version ;;
    etcd) package=etcd=3.4.16 oldest=3.4 version_args=--version ;;
    kube-apiserver | kube-controller-manager) package=kubernetes-server=1.34.3 oldest=1.31 version_args=--version ;;
    kubectl) package=kubernetes-client=1.34.3 oldest=1.31 version_args='version --client' ;;
    helm) package=kubernetes-helm=4.2.0 oldest=4.0 version_args='version --short' ;;
    prometheus) package=prometheus=2.34.0 oldest=2.34 version_args=--version ;;
    postgres) package=postgresql=18.6 oldest=15.0 version_args=--version ;;
    go) package='' oldest=1.27 version_args=version ;;
    java) package=openjdk=25.0.2 oldest=25.0 version_args=--version ;;
    mvn) package='' oldest=3.10 version_args=--version ;;
    *) echo "tools.sh: no recipe for $1" >&2 && exit 2 ;;
  esac
}

is_recent_enough() {
  local version
  # shellcheck disable=SC2086 # version_args is a list of words
  version=$("$1" $version_args 2>&1 | grep -oE '[0-9]+\.[0-9]+' | sed -n 1p) || return 1
  [ "$(printf '%s\n%s\n' "$oldest" "$version" | sort -t. -k1,1n -k2,2n | sed -n 1p)" = "$oldest" ]
}

# Prints the path of a usable copy of the tool, and installs one first if it must.
locate() {
  local found prefix
  describe "$1"
  found=$(PATH="${PATH//$links:/}" command -v "$1" || true)
  if [ -n "$found" ] && is_recent_enough "$found"; then echo "$found" && return; fi
  if [ -z "$package" ]; then echo "$1 $oldest or newer is needed. Put it on PATH." >&2 && exit 1; fi

  prefix="$cache/${package/=/-}"
  if [ ! -x "$prefix/bin/$1" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "$1 $oldest or newer is needed. Put it on PATH, or install micromamba" \
        "(https://mamba.readthedocs.io) and it will be fetched from conda-forge." >&2
      exit 1
    fi
    echo "Fetching $package from conda-forge into $prefix" >&2
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 || exit 1
  fi
  echo "$prefix/bin/$1"
}

# conda-forge's Prometheus predates native histograms and the out-of-order window, which tests need.
build_current_prometheus() {
  local prefix="$cache/${prometheus_module##*/}" go source
  if [ ! -x "$prefix/prometheus" ]; then
    go=$(locate go)
    echo "Building $prometheus_module into $prefix; this takes several minutes, once" >&2
    mkdir -p "$prefix"
    source=$(cd "$prefix" && "$go" mod download -json "$prometheus_module" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')
    (cd "$source" && CGO_ENABLED=0 GOWORK=off "$go" build -tags remove_all_sd -o "$prefix/" ./cmd/promtool ./cmd/prometheus)
  fi
  ln -sf "$prefix/prometheus" "$links/prometheus-current"
  ln -sf "$prefix/promtool" "$links/promtool"
}

# conda-forge has no Alertmanager. Its module lacks the built web page that it embeds, so a blank one stands in.
build_alertmanager() {
  local prefix="$cache/${alertmanager_module##*/}" go source
  if [ ! -x "$prefix/alertmanager" ]; then
    go=$(locate go)
    echo "Building $alertmanager_module into $prefix; this takes a few minutes, once" >&2
    rm -rf "$prefix" && mkdir -p "$prefix"
    source=$(cd "$prefix" && "$go" mod download -json "$alertmanager_module" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')
    cp -R "$source" "$prefix/source" && chmod -R u+w "$prefix/source"
    mkdir "$prefix/source/ui/app/dist" && touch "$prefix/source/ui/app/dist/index.html"
    (cd "$prefix/source" && CGO_ENABLED=0 GOWORK=off "$go" build -o "$prefix/" ./cmd/alertmanager)
    rm -rf "$prefix/source"
  fi
  ln -sf "$prefix/alertmanager" "$links/alertmanager"
}

mkdir -p "$links"
for tool in "$@"; do
  if [ -x "$links/$tool" ]; then continue; fi
  if [ "$tool" = prometheus-current ]; then
    build_current_prometheus
    continue
  fi
  if [ "$tool" = alertmanager ]; then
    build_alertmanager
    continue
  fi
  path=$(locate "$tool")
  ln -sf "$path" "$links/$tool"
  # npm and npx must be the ones that came with this Node.
  if [ "$tool" = node ]; then ln -sf "${path%/*}/npm" "${path%/*}/npx" "$links/"; fi
done
