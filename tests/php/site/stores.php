<?php

// The state of each store, after asking the one that the query names.

declare(strict_types=1);

$limiter = new Shmrl\Limiter();
try {
    if (isset($_GET['probe'])) {
        $limiter->probeStore($_GET['probe']);
    }
} catch (Shmrl\LimiterException $error) {
    http_response_code($error->status());
}
echo json_encode($limiter->stores());
