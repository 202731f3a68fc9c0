-- All that Redis runs: a conditional write and the guarded add of shmrl_provider.h, on KEYS[1].
-- ARGV: the packed numbers, the time to live, the expected record, the new record.
-- The reply is 1 for a conflict or else 0, the time, and the record that was found.
-- luacheck: read globals ARGV KEYS redis struct
local LOAD, WRITE, ADD = 0, 1, 3
local HEAD_SIZE, WRITE_SIZE, RECORD_MAX = 24, 24, 216
local key = KEYS[1]
local action, now_us, latest_ms, earliest_ms, amount, most, marks, marks_at_most, lifetime_ms,
    history_ms, fence_ms, id = struct.unpack('<Bddddddddddc8', ARGV[1])
if now_us == 0 then
    local time = redis.call('TIME')
    now_us = time[1] * 1000000 + time[2]
end
local now = (now_us - now_us % 1000) / 1000
local found = redis.call('GET', key) or ''
local size = #found
if size > RECORD_MAX then found = found:sub(1, RECORD_MAX) end

-- The one change comes last, so an error means that nothing has changed.
local conflict = 1
if action == ADD then
    local deadline_ms, count, earlier, live = now + lifetime_ms, amount, '', false
    local fits = earliest_ms <= now and now <= latest_ms
    if size > HEAD_SIZE and size <= RECORD_MAX and size % WRITE_SIZE == 0 then
        local its_deadline_ms, its_marks, its_fence_ms, at_us, its_count =
            struct.unpack('<I8I8I8xxxxxxxxI8I8', found)
        live = its_deadline_ms > now
        fits = fits and its_fence_ms < latest_ms and
            (not live or its_marks == marks and its_deadline_ms <= deadline_ms)
        if live then deadline_ms, count = its_deadline_ms, its_count + amount end
        if its_fence_ms > fence_ms then fence_ms = its_fence_ms end
        if now_us - at_us <= history_ms * 1000 then
            earlier = found:sub(HEAD_SIZE + 1, RECORD_MAX - WRITE_SIZE)
        end
    elseif size > 0 then
        fits = false
    end
    if fits and count <= most then
        local record = struct.pack('<I8I8I8c8I8I8', deadline_ms,
            count == most and marks_at_most or marks, fence_ms, id, now_us, count) .. earlier
        if live then
            redis.call('SET', key, record, 'KEEPTTL')
        else
            redis.call('SET', key, record, 'PX', ARGV[2])
        end
        -- Lua hashes every byte of a string, and the older writes are not needed.
        if size > 0 then return struct.pack('<xI8c48', now_us, found) end
        conflict = 0
    end
elseif action == LOAD then
    conflict = 0
elseif found == ARGV[3] and now <= latest_ms then
    conflict, found = 0, ''
    if action == WRITE then
        redis.call('SET', key, ARGV[4], 'PX', ARGV[2])
    else
        redis.call('DEL', key)
    end
end
return struct.pack('<BI8', conflict, now_us) .. found
