# Turns a common or combined log into lines of "UNIX_SECONDS CLIENT".

function days_since_1970(year, month, day) {
    if (month < 3) {
        year--
        month += 12
    }
    day += int((153 * (month - 3) + 2) / 5) - 719469
    return day + 365 * year + int(year / 4) - int(year / 100) + int(year / 400)
}

{
    split(substr($4, 2), part, "[/:]")
    named_month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", part[2]) + 2) / 3
    zone = (substr($5, 1, 1) "1") * (substr($5, 2, 2) * 3600 + substr($5, 4, 2) * 60)
    seconds = days_since_1970(part[3] + 0, named_month, part[1] + 0) * 86400
    printf "%.0f %s\n", seconds + part[4] * 3600 + part[5] * 60 + part[6] - zone, $1
}
