# Prints a combined-format log of `lines` requests by up to `clients` clients, the same for one
# `seed`. Clients come in bursts, a few are much busier than the rest, and lines are up to five
# minutes out of order. Time passes `step` seconds a burst on average, for 28 days at most.

# Park and Miller's generator, because rand() differs between awks.
function random() {
    seed = seed * 48271 % 2147483647
    return seed / 2147483647
}

function address(n) {
    if (n % 5 == 4)
        return sprintf("2001:db8:%x:%x::1", int(n / 65535) + 1, n % 65535 + 1)
    return sprintf("10.%d.%d.%d", n / 65536, n / 256 % 256, n % 256)
}

function request(from, s) {
    printf "%s - - [%02d/Feb/2026:%02d:%02d:%02d +0000] ", from,
        1 + s / 86400, s / 3600 % 24, s / 60 % 60, s % 60
    printf "\"GET /items/%d HTTP/1.1\" 200 %d \"https://example.com/items\" ", random() * 1000,
        random() * 50000
    print "\"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\""
}

BEGIN {
    now = 85000
    while (lines > 0) {
        now += random() * 2 * step
        client = address(int(clients * random() ^ 3))
        start = now - (random() < 0.2 ? random() * 270 : 0)
        for (burst = 1 + int(random() ^ 3 * 20); burst > 0 && lines-- > 0; burst--)
            request(client, int(start + random() * 30))
    }
}
