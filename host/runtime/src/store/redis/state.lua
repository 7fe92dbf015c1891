-- One step on a space of tool state. ARGV holds the step's name, an entry's overhead, a key or prefix, and for a write
-- the rest of `policy::state::Write`. An optional value is '-' for none, or '+' and the value.
local values, expiries, used = KEYS[1], KEYS[2], KEYS[3]
local step, overhead, key = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function cost(name, value)
  return value and #name + #value + overhead or 0
end

local function optional(argument)
  return argument ~= '-' and argument:sub(2)
end

-- A full server refuses a script whose first write could take memory, so each step that must work deletes first.
for _, expired in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now)) do
  local freed = cost(expired, redis.call('HGET', values, expired))
  redis.call('HDEL', values, expired)
  redis.call('ZREM', expiries, expired)
  redis.call('DECRBY', used, freed)
end

if step == 'keys' then
  local found = {}
  for _, name in ipairs(redis.call('HKEYS', values)) do
    if name:sub(1, #key) == key then found[#found + 1] = name end
  end
  return found
end

local current = redis.call('HGET', values, key)
if step == 'get' then return current end

local expected, value, lifetime, grant = ARGV[4], optional(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7])
if expected ~= '' and optional(expected) ~= current then return { 'mismatch', 0 } end
-- An evicting server may have kept the count of values that it dropped.
local before = redis.call('EXISTS', values) == 1 and tonumber(redis.call('GET', used)) or 0
local needed = before - cost(key, current) + cost(key, value)
if needed > math.max(grant, before) then return { 'full', needed } end

if needed <= before then redis.call('HDEL', values, key) end
if value then redis.call('HSET', values, key, value) end
if value and lifetime then redis.call('ZADD', expiries, now + lifetime, key) else redis.call('ZREM', expiries, key) end
redis.call('SET', used, needed)

-- A space in which everything expires goes with its last entry, even if nobody visits it again.
local all_expire = redis.call('ZCARD', expiries) == redis.call('HLEN', values)
local last = all_expire and (tonumber(redis.call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2]) or 0)
for _, name in ipairs(KEYS) do
  if last then redis.call('PEXPIREAT', name, last) else redis.call('PERSIST', name) end
end
return { 'done', current and 1 or 0 }
