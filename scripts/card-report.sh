#!/usr/bin/env bash
# Checks and times a card in under eight minutes, and writes report.json and report.html.
# Usage: scripts/card-report.sh [--small] [--output FOLDER] [--only WORD] [BINARY]
# BINARY may have been built elsewhere. --small shrinks every case to suit a software driver.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
. "$scripts/packages.sh"

# Cloud images often carry only the compute half of NVIDIA's driver. Without a network the report
# still runs, and says what is missing.
libraries=$(PATH=$PATH:/sbin ldconfig -p 2>/dev/null || true)
[[ $libraries == *libvulkan.so.1* ]] || install_packages libvulkan1 libegl1 libxext6 || true
command -v python3 >/dev/null || install_packages python3

# Some containers mount NVIDIA's driver where the loaders do not look.
mounted=/usr/local/nvidia/share
if [ -z "${VK_DRIVER_FILES:-}" ] && [ -e $mounted/vulkan/icd.d/nvidia_icd.json ]; then
    export VK_DRIVER_FILES=$mounted/vulkan/icd.d/nvidia_icd.json
    export __EGL_VENDOR_LIBRARY_FILENAMES=$mounted/glvnd/egl_vendor.d/10_nvidia.json
fi
exec python3 "$scripts/card_report.py" "$@"
