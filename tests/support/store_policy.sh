# shellcheck shell=bash
# A policy with outside stores. Source it after tests/support/servers.sh.

# shellcheck source=tests/support/redis.sh
source "$ROOT/tests/support/redis.sh"

readonly REDIS_PASSWORD=opensesame

# Starts a Redis that wants the password, and writes its url to ./redis.url.
fleet_start() {
    redis_start redis "requirepass $REDIS_PASSWORD"
    echo "redis://:$REDIS_PASSWORD@127.0.0.1:$REDIS_PORT" >redis.url
}

# The same url, for a Redis that is down.
fleet_down() {
    [[ -v server_pids[redis] ]] || fleet_start
    server_stop redis
}

# store_policy RULE...: writes the policy. Each RULE is a line of YAML, and may name the stores
# `fleet`, which has $FLEET_OPTIONS, and `disk`. $SEGMENT_OPTIONS are as for write_policy.
store_policy() {
    [[ -e shop.key ]] || "$SHMRL" keygen >shop.key
    [[ -e redis.url ]] || fleet_down
    install -d -g "$WORKER_GROUP" -m 2770 data
    write_policy "capacity: 4000${SEGMENT_OPTIONS:+, $SEGMENT_OPTIONS}" <<EOP
namespace: shop
keyrings: {default: {keys: {first: {file: shop.key}}}}
stores:
  fleet: {provider: redis, url: {file: redis.url}, ${FLEET_OPTIONS:-deadline: 10s, command_timeout: 5s}}
  disk: {provider: sqlite, path: data/state.db, deadline: 20s}
rules:
$(printf '  %s\n' "$@")
EOP
}

# The state of `fleet` as the host's calls have left it; `stats` would ask the store.
# shellcheck disable=SC2120
fleet_state() {
    "$SHMRL" top -p policy.yaml --json --interval 1ms "$@" |
        jq --raw-output '.stores[] | select(.store == "fleet").state'
}
