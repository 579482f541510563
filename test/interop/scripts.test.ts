import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dataFolder } from '../../src/base/folders.ts';
import { loaded, nativeContract } from '../answer/native-contract.ts';
import { scratch } from '../support/scratch.ts';

async function twice(language, code, fields = {}) {
  const { ask } = await loaded({ language, code, ...fields });
  return [await ask('a'), await ask('b')];
}

describe('python', () => {
  const IMPORTS = 'import json, os, subprocess, sys\nn = [0]\n';
  nativeContract('python', {
    plain: (body) => `${IMPORTS}m = json.load(sys.stdin)['event']['message']\n${body}`,
    resident: (body) =>
      `${IMPORTS}def handle(event_type, event, message):\n${`m = event['message']\n${body}`.replace(/^/gm, '  ')}`,
    on: (message, statements) => `if m == '${message}':\n  ${statements}`,
    give: (value, resident) => (resident ? `return ${value}` : `print(json.dumps(${value}, ensure_ascii=False))`),
    says: {
      message: 'm',
      telnetLine: `{'actions': [{'type': 'send_telnet_line', 'line': m}]}`,
      count: 'n[0] += 1',
      counted: 'n[0]',
      runnerPid: 'os.getpid()',
      exit: 'sys.exit()',
      strayPrint: `print('A[1]')`,
      variable: `len(os.environ.get(m, ''))`,
      useServices: `q = sql('shop', 'SELECT ?', (5, 'é'))\ntry: read_file('b.txt')\nexcept ServiceError as e: no = str(e)`,
      served: `[read_file('a.txt'), read_table('t.csv')['rows'], q['columns'], q['rows'], q['last_insert_id'], no]`,
      ownNames: 'sql = 1\ndef read_file(): return 2\nprint(sql + read_file())',
      badSecondLine: 'a = 1\nb = = 1\nc = 1',
      touchAtTop: `import os; open(os.environ['NETGET_TEST_FILE'], 'w').close()`,
      spawnAndSpin: `with open(m, 'w') as f: f.write('%d %d' % (os.getpid(), subprocess.Popen(['sleep', '300']).pid))\nwhile True: pass`,
    },
    faults: {
      'a hang': ['while True: pass', 'over_limit', /time limit of 3 s/],
      'an exception': [`raise ValueError('mine')`, 'bad_action', /ValueError: mine \(line [78]\)/],
      'a failing exit': ['sys.exit(3)', 'bad_action', /(status|SystemExit:) 3/],
      'a crash': ['os.kill(os.getpid(), 9)', 'bad_action', /crashed \(SIGKILL\)/],
      'a flood': [`while True: print('x' * 100000)`, 'over_limit', /too much output/],
    },
  });

  const say = `print(json.dumps(json.loads(text)['event']['message']))`;
  test.each([
    `text = input(); ${say}; exit()`,
    `text = open(0).read(); ${say}; sys.stdout.close()`,
    `text = sys.stdin.buffer.read(); ${say}; sys.stdout.flush(); os._exit(0)`,
    `text = subprocess.check_output(['cat']); ${say}`,
    `if __name__ == '__main__': text = sys.stdin.read(); ${say}`,
    `import threading; text = input(); threading.Timer(0.01, lambda: ${say}).start()`,
  ])('a plain script may be written as %s', async (code) => {
    expect(await twice('python', IMPORTS + code)).toEqual(['a', 'b']);
  });
});

describe('perl', () => {
  const HEAD = 'use strict; use utf8; use JSON::PP; our $n; my $json = JSON::PP->new->utf8->allow_nonref;';
  nativeContract('perl', {
    plain: (body) => `${HEAD} my $m = decode_json(do { local $/; <STDIN> })->{event}{message};\n${body}`,
    resident: (body) => `${HEAD} sub handle { my $m = $_[1]{message};\n${body}\n}`,
    on: (message, statements) => `if ($m eq '${message}') { ${statements} }`,
    give: (value, resident) => (resident ? `return ${value};` : `print $json->encode(${value}), "\\n";`),
    says: {
      message: '$m',
      telnetLine: `{ actions => [{ type => 'send_telnet_line', line => $m }] }`,
      count: '$n++;',
      counted: '$n',
      runnerPid: 'getppid',
      exit: 'exit;',
      strayPrint: 'print "A[1]\\n";',
      variable: `length($ENV{$m} // '')`,
      useServices: `my $q = sql('shop', 'SELECT ?', [5, 'é']); eval { read_file('b.txt') }; chomp(my $why = $@);`,
      served: `[read_file('a.txt'), read_table('t.csv')->{rows}, @$q{qw(columns rows last_insert_id)}, $why]`,
      ownNames: 'use warnings FATAL => "all"; sub sql { 1 } sub read_file { 2 } print sql() + read_file();',
      badSecondLine: 'use strict;\nmy $b = = 1;\nsub c { 1 }',
      touchAtTop: 'BEGIN { open my $f, ">", $ENV{NETGET_TEST_FILE} }',
      spawnAndSpin: `my $pid = fork || exec 'sleep', 300; open my $f, '>', $m; print $f "$$ $pid"; close $f; 1 while 1;`,
    },
    faults: {
      'a hang': ['1 while 1', 'over_limit', /time limit of 3 s/],
      'an exception': [`die 'mine'`, 'bad_action', /mine at script line 3/],
      'a failing exit': ['exit 3', 'bad_action', /status 3/],
      'a crash': ['kill 9, $$', 'bad_action', /crashed \((SIGKILL|signal 9)\)/],
      'a flood': [`print 'x' x 100000 while 1`, 'over_limit', /too much output/],
    },
  });

  test.each([
    'use JSON::PP; $text = <>; END { print "\\"", decode_json($text)->{event}{message}, "\\"" }',
    '#!/usr/bin/perl\n($m) = join("", <STDIN>) =~ /message":(".")/; print scalar(<DATA>), $m;\n__DATA__\nnote\n',
  ])('a plain script may be written as %s', async (code) => {
    expect(await twice('perl', code)).toEqual(['a', 'b']);
  });

  test.each([
    (touch) => touch,
    (touch) => `use constant A => do { ${touch} };`,
    (touch) => `UNITCHECK { ${touch} }`,
    (touch) => `END { ${touch} }`,
    (touch) => `sub MODIFY_CODE_ATTRIBUTES { ${touch}; () } sub a : Mine { }`,
    (touch) => `sub strict::import { ${touch} } use strict;`,
    (touch) => `}; ${touch}; {`,
  ])('the syntax check runs nothing in form %#', async (form) => {
    const file = join(scratch(), 'ran');
    await loaded({ language: 'perl', code: form(`open my $f, '>', '${file}'`) }).catch(() => {});
    expect(existsSync(file)).toBe(false);
  });
});

// The first build may have to compile Go's standard library.
describe('go', { timeout: 300_000 }, () => {
  nativeContract('go', {
    plain: (body) => `n := 0; m := input["event"].(map[string]any)["message"].(string); _, _ = n, m\n${body}`,
    resident: (body) =>
      `var n int\nfunc handle(kind string, event, message map[string]any) any { m := event["message"].(string); _ = m\n${body}\n}`,
    on: (message, statements) => `if m == "${message}" { ${statements} }`,
    give: (value, resident) => (resident ? `return ${value}` : `json.NewEncoder(os.Stdout).Encode(${value})`),
    says: {
      message: 'm',
      telnetLine: '[]any{map[string]any{"type": "send_telnet_line", "line": m}}',
      count: 'n++',
      counted: 'n',
      runnerPid: 'os.Getppid()',
      exit: 'os.Exit(0)',
      strayPrint: 'fmt.Println("A[1]")',
      variable: 'len(os.Getenv(m))',
      useServices: `q, _ := sql("shop", "SELECT ?", 5, "é"); a, _ := readFile("a.txt"); t, _ := readTable("t.csv"); _, no := readFile("b.txt")`,
      served: '[]any{a, t.Rows, q.Columns, q.Rows, q.LastInsertID, no.Error()}',
      ownNames: `package main\nimport sql "fmt"\nvar input = 1\nfunc readFile() int { return 2 }\nfunc main() { sql.Println(input + readFile()) }`,
      badSecondLine: 'a := 1\nb := = 1\nfmt.Println(a, b)',
      touchAtTop: `package main\nimport "os"\nvar _ = os.WriteFile(os.Getenv("NETGET_TEST_FILE"), nil, 0o600)\nfunc handle() {}\nfunc main() {}`,
      spawnAndSpin: `c := exec.Command("sleep", "300"); c.Start(); os.WriteFile(m, []byte(fmt.Sprint(os.Getpid(), c.Process.Pid)), 0o600); for {}`,
    },
    faults: {
      'a hang': ['for {}', 'over_limit', /time limit of 3 s/],
      'a panic': ['panic("mine")', 'bad_action', /panic: mine/],
      'a failing exit': ['os.Exit(3)', 'bad_action', /status 3/],
      'a crash': ['p, _ := os.FindProcess(os.Getpid()); p.Kill(); for {}', 'bad_action', /crashed/],
      'a flood': ['for { fmt.Println(strings.Repeat("x", 100000)) }', 'over_limit', /too much output/],
    },
  });

  test.each([
    `package main\nimport ("encoding/json"; "fmt"; "os")\nfunc main() { var in struct{ Event struct{ Message string } }
      json.NewDecoder(os.Stdin).Decode(&in); fmt.Printf("%q", in.Event.Message) }`,
    `// A note.\nimport "path"\nimport (\n"fmt"\n)\nfmt.Printf("%q", path.Base(input["event"].(map[string]any)["message"].(string)))`,
  ])('a plain script may be written as %s', async (code) => {
    expect(await twice('go', code)).toEqual(['a', 'b']);
  });

  test('a script is compiled once', async () => {
    const cache = join(dataFolder(), 'go-scripts');
    const files = () => readdirSync(cache).map((name) => [name, statSync(join(cache, name)).ino]);
    await twice('go', 'fmt.Println(7)');
    const before = files();
    expect(await twice('go', 'fmt.Println(7)')).toEqual([7, 7]);
    expect(files()).toEqual(before);
  });

  test('a module from the network is refused at load', () =>
    expect(loaded({ language: 'go', code: 'import _ "example.invalid/absent"' })).rejects.toMatchObject({
      path: ['code'],
    }));
});
