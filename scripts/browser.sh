#!/usr/bin/env bash
# Links a Chromium or Chrome as .tools/bin/chromium, for the tests of the web page. CHROMIUM names one to use.
set -euo pipefail

links="$(cd "$(dirname "$0")/.." && pwd)/.tools/bin"

find_browser() {
  local name
  for name in "${CHROMIUM:-}" chromium chromium-browser google-chrome google-chrome-stable \
    '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' '/Applications/Chromium.app/Contents/MacOS/Chromium'; do
    if [ -n "$name" ] && PATH="${PATH//$links:/}" command -v "$name"; then return; fi
  done
  return 1
}

if [ -z "${CHROMIUM:-}" ] && [ -x "$links/chromium" ]; then exit; fi

if ! find_browser >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  echo "Installing Chromium with apt-get" >&2
  apt-get update -qq >&2 || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium >&2 || true
fi

if ! browser=$(find_browser); then
  echo "The page's tests need Chromium or Chrome. Install one (sudo apt-get install chromium, or" \
    "brew install --cask google-chrome), or set CHROMIUM to its path." >&2
  exit 1
fi
mkdir -p "$links"
ln -sf "$browser" "$links/chromium"
