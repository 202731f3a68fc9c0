-- Answers the commands of ngx_shared.c inside nginx.

local ffi = require "ffi"
local C = ffi.C

-- This declares the dictionary's C functions, so the FFI checks the calls below against the
-- signatures of the installed module.
require "resty.core.shdict"

ffi.cdef [[
struct bench_timespec { long seconds, nanoseconds; };
int bench_clock(int clock, struct bench_timespec *out) __asm__("clock_gettime");
void *bench_map(void *at, size_t size, int protection, int flags, int descriptor, long offset)
    __asm__("mmap");
]]

local CLOCK_MONOTONIC, PROT_READ, MAP_SHARED, MAP_POPULATE = 1, 1, 1, 0x8000
local TYPE_NIL, TYPE_NUMBER = 0, 3
local CALLS_TO_COMPILE, CALLS_BETWEEN_TICKS = 1000, 1000
local FILLER_BYTES = 65536

local dictionary = ngx.shared.counters
local zone = C.ngx_http_lua_ffi_shdict_udata_to_zone(dictionary[1])
local free_when_empty = dictionary:free_space()
local value, problem, evicted = ffi.new("double[1]"), ffi.new("char *[1]"), ffi.new("int[1]")
local kind, flags, stale = ffi.new("int[1]"), ffi.new("int[1]"), ffi.new("int[1]")
local text, text_size = ffi.new("unsigned char *[1]"), ffi.new("size_t[1]")
local stream, rule

local function now_ns()
    local now = ffi.new("struct bench_timespec")
    C.bench_clock(CLOCK_MONOTONIC, now)
    return now.seconds * 1000000000 + now.nanoseconds
end

-- These do what the dictionary's methods do, without making a Lua string of the key. Each returns
-- whether the call is allowed.
local calls = {}

function calls.incr(key, length)
    value[0] = 1
    if C.ngx_http_lua_ffi_shdict_incr(zone, key, length, value, problem, 1, 0, rule.window_ms,
                                      evicted) ~= 0 then
        error(ffi.string(problem[0]))
    end
    return value[0] <= rule.limit
end

function calls.thrice(key, length)
    return calls.incr(key, length) and calls.incr(key, length) and calls.incr(key, length)
end

function calls.get(key, length)
    C.ngx_http_lua_ffi_shdict_get(zone, key, length, kind, text, text_size, value, flags, 0, stale,
                                  problem)
    return kind[0] == TYPE_NUMBER and value[0] < rule.limit
end

function calls.delete(key, length)
    local allowed = calls.incr(key, length)
    C.ngx_http_lua_ffi_shdict_store(zone, 0, key, length, TYPE_NIL, nil, 0, 0, 0, 0, problem,
                                    evicted)
    return allowed
end

local chosen = calls.incr

local function consume(first, last)
    local lengths, bytes, stride, call = stream.lengths, stream.bytes, stream.stride, chosen
    local allowed = 0
    for i = first, last do
        if call(bytes + i * stride, lengths[i]) then
            allowed = allowed + 1
        end
    end
    return allowed
end

local compiled = false
jit.attach(function(event, _, traced)
    compiled = compiled or (event == "stop" and traced == consume)
end, "trace")

local commands = {}

for name, call in pairs(calls) do
    commands[name] = function()
        chosen, compiled = call, false
        jit.flush()
        return { 0 }
    end
end

function commands.attach(descriptor, size, bytes_offset, stride, limit, window_ms)
    local memory = C.bench_map(nil, size, PROT_READ, MAP_SHARED + MAP_POPULATE, descriptor, 0)
    assert(ffi.cast("intptr_t", memory) ~= -1, "cannot map the subjects")
    stream = {
        lengths = ffi.cast("const uint32_t *", memory),
        bytes = ffi.cast("const unsigned char *", memory) + bytes_offset,
        stride = stride,
    }
    rule = { limit = limit, window_ms = window_ms }
    return { size }
end

-- A zone gets its pages as they are first used, and a server that has run for a while has them all.
function commands.touch()
    local filler, count = string.rep("x", FILLER_BYTES), 0
    while dictionary:safe_set(count, filler) do
        count = count + 1
    end
    dictionary:flush_all()
    dictionary:flush_expired()
    return { count }
end

function commands.run(first, past_last)
    local start_ns = now_ns()
    local allowed = 0
    for from = first, past_last - 1, CALLS_BETWEEN_TICKS do
        -- Entries expire by the time that the event loop caches, and no loop is running.
        ngx.update_time()
        allowed = allowed + consume(from, math.min(from + CALLS_BETWEEN_TICKS, past_last) - 1)
    end
    local elapsed_ns = tonumber(now_ns() - start_ns)
    assert(compiled or past_last - first < CALLS_TO_COMPILE, "LuaJIT did not compile the loop")
    return { allowed, elapsed_ns }
end

-- Reads through the ordinary methods, which proves that the raw calls meant what they should.
-- A denied call is counted too, so a counter is charged only up to the limit.
function commands.charged()
    local keys, total = dictionary:get_keys(0), 0
    for _, key in ipairs(keys) do
        total = total + math.min(assert(dictionary:get(key), "a key was lost"), rule.limit)
    end
    local left_ms = dictionary:ttl(keys[1]) * 1000
    assert(left_ms > rule.window_ms / 2 and left_ms <= rule.window_ms, "the window was not set")
    return { total }
end

function commands.table_bytes()
    return { free_when_empty - dictionary:free_space() }
end

for line in io.lines() do
    local numbers = {}
    for word in line:gmatch("%d+") do
        numbers[#numbers + 1] = tonumber(word)
    end
    for _, number in ipairs(commands[line:match("^%S+")](unpack(numbers))) do
        io.write(string.format("%.0f ", number))
    end
    io.write("\n")
    io.flush()
end
