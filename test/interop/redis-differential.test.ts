// The same seeded commands go to our server and to a real one, and the replies must be the same.
import { expect, test } from 'vitest';
import { serve } from '../support/engine.ts';
import { dial } from '../support/sockets.ts';
import { realRedis, seeded } from './key-servers.ts';

const STEPS = 12_000;
const PARTS = {
  s: ['s1', 's2', 's3'],
  h: ['h1', 'h2'],
  l: ['l1', 'l2'],
  t: ['t1', 't2', 't3'],
  z: ['z1', 'z2', 'z3'],
  k: ['s1', 's2', 'h1', 'l1', 'l2', 't1', 'z1', 'z2', 'none'],
  v: ['a', 'b', 'c', 'dd', '', '5', '-3', '10', '1.5', '\x00\xff\r\n', 'a long value with spaces'],
  m: ['a', 'b', 'c', 'd', 'e', '1', '2', '\xfe'],
  i: ['0', '0', '1', '2', '3', '-1', '-1', '-2', '-5', '7', '20', '-100'],
  n: ['0', '1', '2', '3', '-1'],
  I: ['1', '-7', '100', '9223372036854775807', '-9223372036854775808', '9223372036854775808', '01', '+1'],
  f: ['1', '2', '2', '-1.5', '0.25', '3e2', '0', 'inf', '-inf'],
  b: ['-inf', '+inf', '(1', '1', '2', '(2', '0', '300', '-2'],
  x: ['-', '+', '[a', '(a', '[c', '(d', '[z', 'c'],
  e: ['100000', '200000', '300000', '0', '-1'],
  a: ['4102444800', '4102444900', '1'],
  g: ['*', 's*', '?1', '[hl]*', '[^s]?', '[a-l][1-2]', '*\\1', '*1*', '[', 'a'],
  d: ['0', '0', '0', '1', '16'],
};
const ODD = ['', 'x', 'NX', '1.5', '-1', 'h1', 'l1', 's1'];
const ANY_ORDER = /^(KEYS|SMEMBERS|SINTER|SUNION|SDIFF)$/;
// `a|b` is a choice, `+` joins words, `$v` is one of PARTS, and a final `?` makes it optional.
const TEMPLATES = `
  SET $s $v; SET $k $v NX|XX? GET? KEEPTTL|EXAT+4102444900|PXAT+4102444800000?; GET $k; GET $s; SETNX $s $v; GETSET $s $v
  GETDEL $s; GETEX $s PERSIST|EXAT+$a?; MGET $k $s $s; MSET $s $v $s $v; MSETNX $s $v $s $v; STRLEN $s; APPEND $s $v
  SETEX volatile $e $v; PSETEX volatile $e $v; SET volatile $v EX|PX $e; EXPIRE|PEXPIRE volatile $e NX|XX?
  PERSIST volatile; GETRANGE $s $i $i; SETRANGE $s $i $v; INCR|DECR $s; INCRBY|DECRBY $s $I; INCRBYFLOAT float $f
  SETBIT $s $i 0|1; GETBIT $s $i; BITCOUNT $s $i+$i|$i+$i+BIT?; BITPOS $s 0|1 $i|$i+$i|$i+$i+BIT?
  BITOP AND|OR|XOR|NOT $s $s $s?; DEL|UNLINK $k; EXISTS|TOUCH $k $k; TYPE $k; KEYS $g; DBSIZE; ECHO $v; PING $v?
  EXPIREAT $k $a NX|XX|GT|LT? GT?; EXPIRETIME|PEXPIRETIME $k; PERSIST $k; TTL|PTTL none2; RENAME|RENAMENX $s $s
  RENAME $l $l; COPY $z $z DB+$d? REPLACE?; COPY $h $h REPLACE; MOVE $k $d; SELECT $d; NOSUCH $v $m
  HSET|HMSET $h $m $v $m+$v?; HSETNX $h $m $v; HGET|HEXISTS|HSTRLEN $h $m; HMGET $h $m $m; HDEL $h $m $m?
  HGETALL|HKEYS|HVALS|HLEN $h; HINCRBY $h $m $I; HINCRBYFLOAT $h float $f; HSCAN $h 0 MATCH+$g? COUNT+$n?
  HRANDFIELD $h 0 WITHVALUES?; LPUSH|RPUSH $l $m $m $m?; LPUSH|RPUSH $l $m $m $m?; LPUSHX|RPUSHX $l $m
  LPOP|RPOP $l $n?; LLEN $l; LRANGE $l $i $i; LRANGE $l 0 -1; LINDEX $l $i; LSET $l $i $m; LTRIM $l $i $i
  LINSERT $l BEFORE|AFTER $m $m; LREM $l $i $m; LPOS $l $m RANK+$i? COUNT+$n? MAXLEN+$n?; RPOPLPUSH $l $k
  LMOVE $l $l LEFT|RIGHT LEFT|RIGHT; LMPOP 2 $l $l LEFT|RIGHT COUNT+$n?
  SADD $t $m $m $m?; SADD $t $m $m; SREM $t $m $m?; SCARD|SMEMBERS $t; SISMEMBER $t $m; SMISMEMBER $t $m $m
  SMOVE $t $t $m; SINTER|SUNION|SDIFF $t $t $k?; SINTERSTORE|SUNIONSTORE|SDIFFSTORE $t $t $t
  SINTERCARD 2 $t $t LIMIT+$n?; SPOP|SRANDMEMBER none2 $n?; SPOP|SRANDMEMBER $t 0
  ZADD $z $f $m $f $m $f $m; ZADD $z $f $m $f $m; ZADD $z NX|XX? GT|LT? CH? INCR? $f $m; ZINCRBY $z $f $m
  ZREM $z $m; ZCARD $z; ZSCORE|ZRANK|ZREVRANK $z $m; ZMSCORE $z $m $m; ZPOPMIN|ZPOPMAX $z $n?
  ZMPOP 2 $z $z MIN|MAX COUNT+$n?; ZRANGE|ZREVRANGE $z $i $i WITHSCORES?; ZRANGE $z $i $i REV LIMIT+$n+$n?
  ZRANGE $z $b $b BYSCORE REV? LIMIT+$n+$n? WITHSCORES?; ZCOUNT|ZREMRANGEBYSCORE $z $b $b; ZREMRANGEBYRANK $z $i $i
  ZRANGEBYSCORE|ZREVRANGEBYSCORE $z $b $b WITHSCORES? LIMIT+$n+$n?; ZRANGESTORE $z $z $i $i REV?
  ZADD lex 0 $m 0 $m 0 $m; ZRANGEBYLEX|ZREVRANGEBYLEX lex $x $x LIMIT+$n+$n?; ZLEXCOUNT|ZREMRANGEBYLEX lex $x $x
  ZRANGE lex $x $x BYLEX REV? WITHSCORES?; ZUNION|ZINTER 2 $z $k WEIGHTS+1+2? AGGREGATE+MIN|AGGREGATE+MAX? WITHSCORES?
  ZUNIONSTORE|ZINTERSTORE|ZDIFFSTORE $z 2 $z $z; ZDIFF 2 $z $t WITHSCORES?; ZINTERCARD 2 $z $z LIMIT+$n?
  ZSCAN $z 0 MATCH+$g?; ZRANDMEMBER none2 $n?; WATCH $k; UNWATCH; PUBLISH $m $v; PUBSUB NUMSUB $m; CLIENT GETNAME`;
const BLOCKING = `
  BLPOP|BRPOP $l $l 0|0.5|-1; BLMOVE $l $l LEFT RIGHT 0; BRPOPLPUSH $l $l 1; BLMPOP 0 1 $l LEFT COUNT+2?
  BZPOPMIN|BZPOPMAX $z $z 0; BZMPOP 0 1 $z MAX COUNT+2?; MULTI; WATCH $k`;

const listOf = (text) => text.trim().split(/\s*[;\n]\s*/);

function commandsFor(seed) {
  const { below, pick } = seeded(seed);
  const fill = (template) => {
    const words = template.split(' ').flatMap((slot) => {
      if (slot.endsWith('?') && below(2)) return [];
      const choice = pick(slot.replace(/\?$/, '').split('|'));
      return choice.split('+').map((word) => (word[0] === '$' ? pick(PARTS[word[1]]) : word));
    });
    // These are left whole, since a slip would make their replies depend on chance or on the clock.
    if (below(8) > 0 || /RAND|SPOP|TTL|volatile|lex|float|SCAN|CLIENT|PUBSUB/.test(template)) return words;
    const at = 1 + below(words.length);
    return words.toSpliced(at, below(2), ...(below(3) ? [pick(ODD)] : []));
  };
  const [plain, blocking] = [listOf(TEMPLATES), listOf(BLOCKING)];
  const ordered = plain.filter((template) => !/^(KEYS|SCARD|SINTER\|)/.test(template));
  const commands = [];
  while (commands.length < STEPS) {
    if (below(1500) === 0) commands.push([pick(['FLUSHDB', 'FLUSHALL'])]);
    if (below(25) > 0) commands.push(fill(pick(plain)));
    else {
      const queued = Array.from({ length: below(5) }, () => fill(pick(below(2) ? ordered : blocking)));
      commands.push(['MULTI'], ...queued, [below(8) ? 'EXEC' : 'DISCARD']);
    }
  }
  return commands;
}

/** Each command's reply, exactly as it was sent. They are told apart by a reader that shares nothing with ours. */
async function repliesOf(port, commands) {
  const peer = await dial(port);
  const encoded = [...commands, ['QUIT']].map(
    (words) => `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`,
  );
  peer.socket.write(encoded.join(''), 'latin1');
  await peer.ended();
  const text = peer.bytes().toString('latin1');
  let at = 0;
  const read = () => {
    const end = text.indexOf('\r\n', at);
    const head = text.slice(at, end);
    const count = Math.max(Number(head.slice(1)), 0);
    at = end + 2;
    if ('*~%>'.includes(head[0])) return [head, ...Array.from({ length: head[0] === '%' ? count * 2 : count }, read)];
    if (head[0] !== '$' || head === '$-1') return head;
    at += count + 2;
    return `$${text.slice(end + 2, at - 2)}`;
  };
  const replies = [];
  while (at < text.length) replies.push(read());
  return replies;
}

async function differences(commands) {
  const ports = [(await serve({ protocol: 'redis' })).port, await realRedis()];
  const [ours, real] = await Promise.all(ports.map((port) => repliesOf(port, commands)));
  const shown = (reply, index) =>
    JSON.stringify(Array.isArray(reply) && ANY_ORDER.test(commands[index]?.[0]) ? reply.toSorted() : reply);
  expect(real.length).toBeGreaterThan(commands.length);
  expect(ours.length).toBe(real.length);
  return real
    .map((reply, index) => ({ index, ours: shown(ours[index], index), real: shown(reply, index) }))
    .filter(({ index, ours, real }) => ours !== real && commands[index]?.[0] !== 'HELLO')
    .slice(0, 8)
    .map(({ index, ours, real }) => `${JSON.stringify(commands[index])} gives ${ours} and not ${real}`);
}

test.for([
  [2, 1],
  [2, 2],
  [3, 3],
  [3, 4],
])('RESP%i replies are those of Redis, for seed %i', async ([version, seed]) => {
  expect(await differences([['HELLO', String(version)], ...commandsFor(seed)])).toEqual([]);
});

test.for([2, 3])('a subscriber hears in RESP%i what it hears from Redis', async (version) => {
  const script = `HELLO ${version}; UNSUBSCRIBE; SUBSCRIBE a b a; PSUBSCRIBE c*; SSUBSCRIBE d; PING; PING x; GET a
    UNSUBSCRIBE b none; PUNSUBSCRIBE; SUNSUBSCRIBE d; SUBSCRIBE; RESET; GET a; EXEC; DISCARD`;
  expect(await differences(listOf(script).map((line) => line.split(' ')))).toEqual([]);
});
