# Sourced by the other scripts.

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Scripts may run side by side, and apt fails rather than wait for another.
apt_get() { as_root env DEBIAN_FRONTEND=noninteractive flock /var/lib/apt apt-get "$@"; }

# Installs Debian or Ubuntu packages, unless they are there. It prints only to standard error.
install_packages() {
    command -v apt-get >/dev/null || { echo "make sure that you have the equivalents of: $*"; return; }
    # Not a pipe, since dpkg-query fails for a package that it has never heard of.
    grep -qvx installed < <(dpkg-query -W -f='${db:Status-Status}\n' "$@" 2>&1) || return 0
    apt_get update -qq
    apt_get install -y -qq --no-install-recommends "$@"
} >&2

# The ICD file of one of Mesa's drivers, such as lvp or radeon.
mesa_icd() {
    local file
    for file in /usr/share/vulkan/icd.d/"$1"_icd{."$(uname -m)",}.json; do
        [ ! -e "$file" ] || { echo "$file"; return; }
    done
    echo "Mesa's $1 driver is not installed" >&2
    return 1
}

export NODEVICE_SELECT=1 # Keeps Mesa quiet where there is no display.
