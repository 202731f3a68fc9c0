#!/usr/bin/env bash
# The latest commit's archive is made into packages, which are installed, used, removed and purged.
# shellcheck disable=SC2016
# shellcheck source=tests/ship/newcomer.sh
source "$(dirname "$0")/newcomer.sh"

NEWCOMER_ENVIRONMENT=(DEB_BUILD_OPTIONS=noautodbgsym)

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

run_tests
