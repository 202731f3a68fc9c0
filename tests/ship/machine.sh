# shellcheck shell=bash
# A throwaway copy of this machine, in which a test may install things: systemd runs in a container
# over an overlay of the root, with no network but its own loopback and no service enabled.
# Source it after tests/support/servers.sh.

NEWCOMER_ENVIRONMENT=()

# start_container CGROUP: in a mount namespace of its own, which takes the overlay with it.
start_container() {
    set -e
    mount -t tmpfs tmpfs layers
    mkdir layers/{changes,work,root}
    mount -t overlay overlay -o lowerdir=/,upperdir=layers/changes,workdir=layers/work layers/root
    (
        cd layers/root
        rm -rf etc/systemd/system/* etc/fstab etc/crypttab etc/machine-id etc/dpkg/dpkg.cfg.d/* \
            usr/sbin/policy-rc.d var/lib/apt/lists/* var/lib/man-db/auto-update
        systemd-id128 new >etc/machine-id
        echo localhost >etc/hostname
        echo 'APT::Get::Assume-Yes "true";' >etc/apt/apt.conf.d/99yes
        echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/newcomer
    )
    echo $$ >"$1/cgroup.procs"
    mount --bind "${1%/*}" /sys/fs/cgroup
    mount -t tmpfs tmpfs /run
    exec systemd-nspawn --directory=layers/root --register=no --keep-unit \
        --private-network --link-journal=no --resolv-conf=off --console=passive \
        --bind-ro="$PWD/share:/mnt" --boot -- --unit=basic.target
}

# The container's first process is the only one in init.scope.
find_init() {
    kill -0 "$supervisor" || fail "the container ended: $(<container.log)"
    read -r init 2>/dev/null <"$cgroup/payload/init.scope/cgroup.procs"
}

has_booted() {
    as_root systemctl is-active --quiet basic.target 2>/dev/null
}

# machine_boot: ./share is its /mnt. It ends with the test.
machine_boot() {
    local hierarchy
    is_root || skip 'needs root'
    unshare --mount --net --pid --fork true || skip 'this machine allows no namespaces'
    hierarchy=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET) ||
        skip 'needs version 2 of control groups'
    mkdir -p layers share
    cgroup=$(mktemp -d "$hierarchy/shmrl-test.XXXXXX")
    unshare --mount bash -c "$(declare -f start_container); start_container \"\$1\"" - "$cgroup" \
        >container.log 2>&1 &
    supervisor=$!
    trap machine_halt EXIT
    trap 'exit 1' TERM INT
    wait_until find_init
    wait_until has_booted
    as_root useradd --create-home --shell /bin/bash newcomer
}

machine_halt() {
    local status=$?
    ((status == 0)) || as_root journalctl --no-pager --lines 25 || true
    kill -KILL "${init:-$supervisor}" || true
    wait "$supervisor" || true
    find "$cgroup" -type d -delete
    exit "$status"
}

as_root() {
    nsenter --target "$init" --mount --uts --ipc --net --pid --root --wd \
        env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

# as_newcomer SCRIPT: in ~/shmrl once there is one, as a user who has sudo. Any command that fails
# fails the test. Sets $output.
as_newcomer() {
    assert_status 0 as_root setpriv --reuid=newcomer --regid=newcomer --init-groups \
        env HOME=/home/newcomer PATH=/usr/local/bin:/usr/bin:/bin MAKEFLAGS="-s -j$(nproc)" \
        "${NEWCOMER_ENVIRONMENT[@]}" bash -e -o pipefail -c "cd; [ ! -d shmrl ] || cd shmrl; set -x; $1"
}

# put FILE: writes standard input there.
# shellcheck disable=SC2016
put() {
    as_root sh -c 'mkdir -p "${1%/*}" && cat >"$1"' - "$1"
}

# Prints what has been added to the machine with shmrl in its path, outside the user's home.
traces() {
    (cd "/proc/$supervisor/cwd/layers/changes" && find etc lib usr -path '*shmrl*' ! -type c 2>/dev/null | sort) || true
}
