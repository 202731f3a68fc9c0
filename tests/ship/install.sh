#!/usr/bin/env bash
# `make check-install`: a new user follows the manual on a copy of this machine, once with the packages
# and once from a clone. Both are made from the latest commit.
# shellcheck disable=SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/servers.sh
source "$ROOT/tests/support/servers.sh"
# shellcheck source=tests/examples/pages.sh
source "$ROOT/tests/examples/pages.sh"
# shellcheck source=tests/ship/machine.sh
source "$ROOT/tests/ship/machine.sh"

FIRST_429=$' 100 200\n +1 429'
CHECKOUT=/home/newcomer/shmrl
FPM_SERVICE=php$(php-config --version | cut -d . -f 1,2)-fpm

# follow PAGE HEADING [NUMBER]: runs that shell block of the section.
follow() {
    local script
    script=$(page_block "$ROOT/$1" sh "$2" "${3:-1}")
    as_newcomer "$script"
}

# copy_block PAGE LANGUAGE HEADING FILE
copy_block() {
    page_block "$ROOT/$1" "$2" "$3" >block
    put "$4" <block
}

run_the_readmes_program() {
    copy_block README.md c 'A first 429' "$CHECKOUT/example.c"
    as_newcomer 'cc example.c $(pkg-config --cflags --libs shmrl); sudo ./a.out'
    assert_equal "$output" allowed
}

get_a_429_from_nginx() {
    local steps='From install to the first 429'
    as_newcomer 'sudo systemctl stop apache2'
    copy_block docs/nginx.md yaml "$steps" /etc/nginx/shmrl.yaml
    copy_block docs/nginx.md nginx "$steps" /etc/nginx/conf.d/shmrl.conf
    as_newcomer 'sudo nginx -t; sudo systemctl reload-or-restart nginx'
    follow docs/nginx.md "$steps" 2
    assert_matches "$output" "$FIRST_429"
    as_newcomer 'sudo systemctl stop nginx; sudo rm /etc/nginx/conf.d/shmrl.conf /etc/nginx/shmrl.yaml
        sudo shmrl destroy'
}

# Both web servers want port 80, so they take turns.
every_server_starts() {
    as_newcomer "sudo systemctl reset-failed; sudo systemctl restart $FPM_SERVICE"'
        sudo systemctl stop apache2 nginx
        for server in apache2 nginx; do
            sudo systemctl start $server
            curl --silent --fail --output /dev/null http://127.0.0.1/
            sudo systemctl stop $server
        done
        php -r "echo extension_loaded(\"shmrl\") ? \"with\" : \"without\";" 2>&1'
    assert_equal "$output" "$1"
}

# The watchdog applies the policy from within its unit's sandbox.
use_both_providers() {
    put /etc/shmrl/policy.yaml <<'POLICY'
segment: {group: www-data}
namespace: shop
keyrings: {default: {keys: {first: {file: first.key}}}}
stores:
  disk: {provider: sqlite, path: /var/lib/shmrl/state.db}
  fleet: {provider: redis, url: "redis://127.0.0.1:6379"}
rules:
  disk: {limit: 5, window: 1h, store: disk}
  fleet: {limit: 5, window: 1h, store: fleet}
POLICY
    as_newcomer 'shmrl keygen | sudo install -m 600 /dev/stdin /etc/shmrl/first.key
        sudo install -d -g www-data -m 2770 /var/lib/shmrl
        sudo systemctl start redis-server
        sudo systemctl enable --now shmrl-watchdog
        sudo -u www-data shmrl consume disk alice --cost 2
        sudo -u www-data php -r "foreach ([\"disk\", \"fleet\"] as \$rule)
            echo (new Shmrl\Limiter())->consume(\$rule, \"alice\")->remaining;"'
    assert_matches "$output" $'\n24$'
}

test_the_packages_install_work_and_go() {
    make -s -C "$ROOT" dist BUILD="$PWD/share"
    machine_boot
    as_newcomer 'tar -xf /mnt/shmrl-*.tar.gz; mv shmrl-* shmrl'
    copy_block README.md yaml 'A first 429' "$CHECKOUT/policy.yaml"
    follow README.md 'A first 429'
    assert_matches "$output" "$FIRST_429"
    follow README.md 'A first 429' 2
    assert_matches "$output" 'denied.*reset.*requests +101.*denied +1 '
    run_the_readmes_program

    follow docs/install.md 'Debian packages'
    as_newcomer 'for package in build/deb/*.deb; do dpkg -L "$(dpkg-deb -f "$package" Package)"; done |
        grep -E "/bin/.|\.so" | xargs readelf --dynamic'
    assert_contains "$output" libshmrl-sqlite.so.0
    assert_lacks "$output" PATH
    as_newcomer 'man --where shmrl shmrl_consume shmrl-policy shmrl-watchdog'
    get_a_429_from_nginx
    assert_status 3 as_root systemctl is-active shmrl-watchdog
    use_both_providers
    as_newcomer 'sudo a2disconf shmrl; sudo rm /etc/apache2/conf-available/shmrl.conf'
    every_server_starts with

    as_newcomer 'sudo dpkg --remove $(basename -a build/deb/*.deb | cut -d _ -f 1)'
    assert_status 3 as_root systemctl is-active shmrl-watchdog
    every_server_starts without
    follow docs/install.md Removing
    every_server_starts without
    assert_equal "$(traces | xargs)" 'etc/shmrl etc/shmrl/first.key etc/shmrl/policy.yaml'
}

INCIDENT_POLICY='rules:
  api: {subject: address, limit: 100, window: 1h}
  login: {algorithm: failure-lockout, subject: lowercase, limit: 1, window: 1h, block: 1h}'

# follow_as_root HEADING [NUMBER]: a block of the operations page.
follow_as_root() {
    page_block "$ROOT/docs/operations.md" sh "$@" >block
    put /tmp/steps <block
    as_newcomer 'sudo bash -e /tmp/steps'
}

run_the_watchdog_under_systemd() {
    put "$CHECKOUT/policy.yaml" <<<"$INCIDENT_POLICY"
    copy_block docs/operations.md sh 'The systemd unit' /etc/shmrl/watchdog.env
    as_newcomer 'sudo mkdir -p /var/lib/prometheus/node-exporter; sudo usermod -aG systemd-journal newcomer'
    follow docs/operations.md 'The watchdog'
    assert_contains "$output" 'Started shmrl-watchdog'
    wait_until as_root test -s /var/lib/prometheus/node-exporter/shmrl.prom

    as_newcomer 'sudo shmrl consume login alice@example.com'
    follow_as_root 'In an incident'
    assert_contains "$output" 'login: denied'
    follow_as_root 'In an incident' 2
    assert_status 0 as_root shmrl inspect login alice@example.com
    as_newcomer 'sudo sed -i s/100/200/ /etc/shmrl/policy.yaml'
    follow_as_root 'In an incident' 3
    assert_contains "$output" 'changed rule "api"'

    as_newcomer 'sudo rm /dev/shm/shmrl.default'
    wait_until as_root test -e /dev/shm/shmrl.default
    as_newcomer 'sudo systemctl reload shmrl-watchdog'
    follow_as_root Upgrading
    assert_status 1 as_root shmrl inspect api 203.0.113.7
}

# The watchdog's command and the volume of the compose file, with no container engine.
run_the_compose_files_watchdog() {
    page_block "$ROOT/docs/operations.md" yaml Containers >compose.yaml
    as_newcomer "sudo systemctl stop shmrl-watchdog
        sudo mount -t tmpfs -o $(sed -n 's/.* o: \("[^"]*"\).*/\1/p' compose.yaml) tmpfs /dev/shm
        sudo systemd-run --unit=compose $(sed -n 's/^ *command: //p' compose.yaml)"
    wait_until is_blocked_again
    as_newcomer 'sudo systemctl stop compose'
}

is_blocked_again() {
    [[ $(as_root shmrl list --blocked) == *api* ]]
}

test_a_clone_installs_works_and_goes() {
    local steps='From install to a first 429'
    git clone --quiet --bare "$ROOT" share/shmrl.git
    machine_boot
    as_newcomer 'git config --global safe.directory /mnt/shmrl.git; git clone -q file:///mnt/shmrl.git'
    follow docs/install.md 'From source'
    copy_block README.md yaml 'A first 429' "$CHECKOUT/policy.yaml"
    run_the_readmes_program

    follow docs/apache.md "$steps"
    copy_block docs/apache.md yaml "$steps" /etc/apache2/shmrl.yaml
    copy_block docs/apache.md apache "$steps" /etc/apache2/conf-available/shmrl.conf
    follow docs/apache.md "$steps" 2
    for _ in before after; do
        follow docs/apache.md "$steps" 3
        assert_matches "$output" "$FIRST_429"
    done
    assert_equal "$(as_root stat -c '%U %G %a' /dev/shm/shmrl.default)" 'root www-data 660'
    as_newcomer 'sudo a2disconf shmrl; sudo rm /etc/apache2/shmrl.yaml /etc/apache2/conf-available/shmrl.conf
        sudo shmrl destroy'
    follow docs/nginx.md 'From install to the first 429'
    get_a_429_from_nginx
    follow docs/php.md Install
    follow docs/servers.md fail2ban
    run_the_watchdog_under_systemd
    run_the_compose_files_watchdog
    every_server_starts with

    follow docs/install.md Removing 2
    every_server_starts without
    as_newcomer 'sudo rm -r /etc/shmrl /etc/php/*/mods-available/shmrl.ini /etc/fail2ban/filter.d/shmrl.conf'
    assert_equal "$(traces)" ''
}

run_tests
