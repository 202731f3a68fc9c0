// Answers the commands of flexible.c.

import { Buffer } from "node:buffer";
import { readSync } from "node:fs";
import { argv, hrtime, pid, stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";

/**
 * @typedef {object} Settings
 * @property {number} port
 * @property {"" | "blocking" | "pipelined"} variant
 * @property {number} descriptor of the file of subjects
 * @property {number} offset of the first subject
 * @property {number} stride
 * @property {number} limit
 * @property {number} windowMs
 * @property {number} warmUpCalls
 */

const PIPELINE_CALLS = 1000;

/** @type {Settings} */
const settings = JSON.parse(argv[2]);
const isPipelined = settings.variant === "pipelined";
const redis = new Redis({
    host: "127.0.0.1",
    port: settings.port,
    enableAutoPipelining: isPipelined,
    retryStrategy: () => null,
});
const limiter = new RateLimiterRedis({
    storeClient: redis,
    keyPrefix: `node${pid}`,
    points: settings.limit,
    duration: settings.windowMs / 1000,
    inMemoryBlockOnConsumed: settings.variant === "blocking" ? settings.limit + 1 : 0,
});

/**
 * A denial is a rejection, and so is an error.
 * @param {unknown} rejection
 * @returns {boolean}
 */
function denied(rejection) {
    if (rejection instanceof RateLimiterRes) {
        return false;
    }
    throw rejection;
}

/**
 * @param {string} subject
 * @returns {Promise<boolean>}
 */
function isAllowed(subject) {
    return limiter.consume(subject).then(() => true, denied);
}

/**
 * @param {string[]} subjects
 * @returns {Promise<number>} how many were allowed
 */
async function consume(subjects) {
    let allowed = 0;
    if (!isPipelined) {
        for (const subject of subjects) {
            allowed += Number(await isAllowed(subject));
        }
        return allowed;
    }
    for (let first = 0; first < subjects.length; first += PIPELINE_CALLS) {
        const calls = subjects.slice(first, first + PIPELINE_CALLS).map(isAllowed);
        allowed += (await Promise.all(calls)).filter(Boolean).length;
    }
    return allowed;
}

/**
 * @param {number} first
 * @param {number} end
 * @returns {string[]}
 */
function readSubjects(first, end) {
    const { descriptor, offset, stride } = settings;
    const bytes = Buffer.alloc((end - first) * stride);
    readSync(descriptor, bytes, 0, bytes.length, offset + first * stride);
    return Array.from({ length: end - first }, (_, i) =>
        bytes.toString("latin1", i * stride, (i + 1) * stride),
    );
}

/**
 * A denied call is counted too, so a counter is charged only up to the limit.
 * @param {string[]} keys
 * @returns {Promise<number>}
 */
async function charged(keys) {
    const used = await redis.mget(keys.map((key) => limiter.getKey(key)));
    return used.reduce((sum, each) => sum + Math.min(Number(each), settings.limit), 0);
}

await consume(Array(settings.warmUpCalls).fill("warm-up"));

/** @type {string[] | undefined} */
let everyKey;
for await (const line of createInterface({ input: stdin })) {
    const [command, first, end] = line.split(" ");
    if (command === "charged") {
        stdout.write(`${await charged(everyKey ?? [])}\n`);
        continue;
    }
    const subjects = readSubjects(Number(first), Number(end));
    everyKey ??= subjects;
    const startNs = hrtime.bigint();
    const allowed = await consume(subjects);
    stdout.write(`${allowed} ${hrtime.bigint() - startNs}\n`);
}
redis.disconnect();
