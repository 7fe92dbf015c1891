-- `policy::meter::admit`, run where the tallies are. KEYS holds a tally for each meter. ARGV holds whether to spend,
-- then each meter's is_quota, calls and period. Returns nil, or the index and wait of the meter that waits longest.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local levels, refusal = {}, nil
for i, key in ipairs(KEYS) do
  local is_quota, calls, period = ARGV[3 * i - 1] == '1', tonumber(ARGV[3 * i]), tonumber(ARGV[3 * i + 1])
  local tally = redis.call('HMGET', key, 'level', 'at')
  local level, at, capacity = tonumber(tally[1]) or 0, tonumber(tally[2]) or 0, calls * period
  if not is_quota then
    level = math.max(math.min(level, capacity) - math.max(now - at, 0) * calls, 0)
  elseif math.floor(now / period) > math.floor(at / period) then
    level = 0
  end
  levels[i] = level + period
  if levels[i] > capacity then
    local wait = is_quota and period - now % period or math.ceil((levels[i] - capacity) / calls)
    if not refusal or wait >= refusal[2] then refusal = { i - 1, wait } end
  end
end

if not refusal and ARGV[1] == '1' then
  for i, key in ipairs(KEYS) do
    -- A full server lets a script go on once it has deleted. Without a count, no metered call could free any room.
    redis.call('DEL', key)
    redis.call('HSET', key, 'level', levels[i], 'at', now)
    redis.call('PEXPIRE', key, ARGV[3 * i + 1])
  end
end
return refusal
