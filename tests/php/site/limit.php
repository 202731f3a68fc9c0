<?php

// Consumes what the query says. With "each", every request has a subject of its own.

declare(strict_types=1);

try {
    $outcome = (new Shmrl\Limiter())->consume(
        $_GET['rule'] ?? 'api',
        ($_GET['subject'] ?? 'client') . (isset($_GET['each']) ? $_GET['n'] : ''),
        cost: isset($_GET['cost']) ? (int) $_GET['cost'] : null,
        address: $_SERVER['REMOTE_ADDR'],
    );
} catch (Shmrl\LimiterException $outcome) {
    error_log($outcome->getMessage());
}
http_response_code($outcome->status());
foreach ($outcome->headers() as $name => $value) {
    header("$name: $value");
}
header('X-Outcome: ' . $outcome::class);
echo $outcome instanceof Throwable ? $outcome->getMessage() : json_encode($outcome);
