# shellcheck shell=bash
# Runs the machine's redis-server on loopback. Source it after tests/support/servers.sh. A server
# called NAME keeps its files in ./NAME, and is stopped when the test ends, or by `server_stop NAME`.
# `server_signal NAME STOP` makes it hang.

declare -A redis_ports=()

# redis_cli NAME ARGUMENT...: as a user who may do anything, whatever the server's configuration.
redis_cli() {
    REDISCLI_AUTH=tester redis-cli -h 127.0.0.1 -p "${redis_ports[$1]}" --user tester "${@:2}"
}

redis_answers() {
    [[ $(redis_cli "$1" ping 2>&1) == PONG ]]
}

# redis_start [NAME [CONFIGURATION_LINE...]]: NAME is "redis" by default. Sets $REDIS_PORT,
# $REDIS_URL and $REDIS_SOCKET. A server that is started again has its old port, and no data.
# shellcheck disable=SC2120,SC2034
redis_start() {
    local name=${1:-redis}
    # No sanitizer is preloaded, and the server dies with the test even if that is killed.
    local HOST=(setpriv --pdeathsig KILL)
    mkdir -p "$name"
    REDIS_PORT=${redis_ports[$name]:-$(free_port)}
    REDIS_URL=redis://127.0.0.1:$REDIS_PORT
    # The test's own directory may be too long a path for a socket.
    # shellcheck disable=SC2154
    REDIS_SOCKET=$scratch/$REDIS_PORT.sock
    redis_ports[$name]=$REDIS_PORT
    printf '%s\n' 'bind 127.0.0.1' "port $REDIS_PORT" "unixsocket $REDIS_SOCKET" \
        'unixsocketperm 777' "dir $PWD/$name" 'save ""' 'user tester on >tester ~* &* +@all' \
        "${@:2}" >"$name/redis.conf"
    server_start "$name" "$REDIS_PORT" redis-server "$PWD/$name/redis.conf"
    wait_until redis_answers "$name"
}

redis_cluster_is_up() {
    [[ $(redis_cli "$1" cluster info) == *cluster_state:ok* ]]
}

# redis_cluster_start [CONFIGURATION_LINE...]: the primaries redis1, redis2 and redis3. The variables
# are those of redis1. Redis makes a new cluster wait for two seconds.
# shellcheck disable=SC2120
redis_cluster_start() {
    local node bus met=() other
    for node in 3 2 1; do
        bus=$(free_port)
        redis_start "redis$node" 'cluster-enabled yes' "cluster-port $bus" "$@"
        redis_cli "redis$node" cluster set-config-epoch "$node"
        redis_cli "redis$node" cluster addslotsrange $(((node - 1) * 16384 / 3)) $((node * 16384 / 3 - 1))
        for other in "${met[@]}"; do
            redis_cli "redis$node" cluster meet 127.0.0.1 "${other%:*}" "${other#*:}"
        done
        met+=("$REDIS_PORT:$bus")
    done >/dev/null
    for node in 1 2 3; do wait_until redis_cluster_is_up "redis$node"; done
}
