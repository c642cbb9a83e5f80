#!/bin/sh
# Installs the Debian packages that the tests need, where that needs no password.
set -eu

missing=
need() {
    package=$1
    shift
    for candidate in "$@"; do
        if [ -e "$candidate" ] || PATH="$PATH:/usr/sbin" command -v "$candidate" >/dev/null; then
            return
        fi
    done
    missing="$missing $package"
}

need mariadb-server mariadb-install-db
need mariadb-client mariadb
need galera-4 /usr/lib/galera/libgalera_smm.so /usr/lib64/galera-4/libgalera_smm.so
need mariadb-plugin-rocksdb /usr/lib/mysql/plugin/ha_rocksdb.so /usr/lib64/mariadb/plugin/ha_rocksdb.so
need percona-toolkit pt-stalk
need prometheus promtool
need openssh-server sshd
need openssh-client ssh
need libc6-dev /usr/include/dlfcn.h
need libfaketime /usr/lib/*/faketime/libfaketimeMT.so.1 /usr/lib64/faketime/libfaketimeMT.so.1
for program in chromium fish gcc git lsof rsync socat sysbench tmux zsh; do
    need "$program" "$program"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    as_root=
elif sudo -n true 2>/dev/null; then
    as_root="sudo -n"
else
    as_root=no
fi
if [ "$as_root" = no ] || ! command -v apt-get >/dev/null; then
    echo "The tests need these packages: sudo apt-get install$missing" >&2
    exit 1
fi

# The tests start servers of their own, so the packages' services must stay stopped.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap '$as_root rm -f $policy' EXIT
    printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy >/dev/null
    $as_root chmod +x $policy
fi
echo "Installing$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
