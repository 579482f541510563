import { buildGo } from './go-build.ts';
import type { Runtime, Source } from './runner.ts';

/** A package of its own, so that its `init` runs before any of the script's code and can hold that back. */
const RUNNER = String.raw`package runner

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
)

type Table struct {
	Columns        []string
	Rows           [][]any
	Changes        int64
	LastInsertID   int64 "json:\"last_insert_id\""
}

var (
	Input   map[string]any
	channel = os.NewFile(3, "channel")
	replies = bufio.NewReader(channel)
	jobs    *bufio.Reader
	lock    sync.Mutex
)

func send(kind string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = channel.WriteString(kind + string(text) + "\n")
	}
	return err
}

func call[T any](request ...any) (T, error) {
	lock.Lock()
	defer lock.Unlock()
	var reply struct {
		Value T
		Error *string
	}
	err := send("C", request)
	if err == nil {
		line, _ := replies.ReadBytes('\n')
		err = json.Unmarshal(line, &reply)
	}
	if reply.Error != nil {
		err = errors.New(*reply.Error)
	}
	return reply.Value, err
}

func ReadFile(path string) (string, error) { return call[string]("read_file", path) }
func ReadTable(path string) (Table, error) { return call[Table]("read_table", path) }
func SQL(database any, query string, params ...any) (Table, error) {
	if len(params) == 1 && reflect.ValueOf(params[0]).Kind() == reflect.Map {
		return call[Table]("sql", database, query, params[0])
	}
	return call[Table]("sql", database, query, params)
}

func nextJob() []byte {
	jobs.ReadBytes('\n')
	input, err := jobs.ReadBytes('\n')
	if err != nil {
		os.Exit(0)
	}
	return input
}

func init() {
	if len(os.Args) > 1 {
		os.Args = os.Args[:1]
		input, _ := io.ReadAll(os.Stdin)
		json.Unmarshal(input, &Input)
		reader, writer, _ := os.Pipe()
		os.Stdin = reader
		go func() { writer.Write(input); writer.Close() }()
		return
	}
	var setup struct {
		Resident bool
		Marker   string
	}
	jobs = bufio.NewReader(os.NewFile(4, "jobs"))
	line, _ := jobs.ReadBytes('\n')
	json.Unmarshal(line, &setup)
	send("R", nil)
	if setup.Resident {
		if _, err := jobs.Peek(1); err != nil {
			os.Exit(0)
		}
		return
	}
	// Only a new process has fresh variables, and a compiled one starts at once.
	for {
		child := exec.Command(os.Args[0], "event")
		child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(nextJob()), os.Stdout, os.Stderr
		child.ExtraFiles = []*os.File{channel}
		err := child.Run()
		os.Stdout.WriteString(setup.Marker)
		os.Stderr.WriteString(setup.Marker)
		if child.ProcessState == nil {
			send("E", err.Error())
		} else if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			send("X", -int(status.Signal()))
		} else {
			send("X", status.ExitStatus())
		}
	}
}

// Each argument is decoded into the type that handle declares for it, so maps and structs both work.
func answer(handle reflect.Value, input []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	var parts struct{ Event_type_id, Event json.RawMessage }
	json.Unmarshal(input, &parts)
	var values []reflect.Value
	for index, text := range [][]byte{parts.Event_type_id, parts.Event, input}[:handle.Type().NumIn()] {
		value := reflect.New(handle.Type().In(index))
		if err := json.Unmarshal(text, value.Interface()); err != nil {
			return err
		}
		values = append(values, value.Elem())
	}
	var result any
	for index, value := range handle.Call(values) {
		if failure, ok := value.Interface().(error); ok {
			return failure
		} else if index == 0 {
			result = value.Interface()
		}
	}
	return send("A", result)
}

func Serve(handle any) {
	for {
		if err := answer(reflect.ValueOf(handle), nextJob()); err != nil {
			send("E", err.Error())
		}
	}
}
`;

/** What a snippet may use without importing it, each with a name that keeps the import in use. */
const PACKAGES = `bufio.NewReader bytes.Equal crypto/md5.Sum crypto/sha1.Sum crypto/sha256.Sum256
  encoding/base64.NewEncoder encoding/binary.Read encoding/hex.Dump encoding/json.Marshal errors.New fmt.Sprint io.Copy
  io/ioutil.ReadAll log.Print math.Abs math/rand.Int net/url.Parse os.Exit os/exec.Command regexp.Compile sort.Ints
  strconv.Itoa strings.Cut sync.NewCond time.Now unicode.IsUpper`.split(/\s+/);

const WHOLE_PROGRAM = /^\s*package\s+main\b/m;
const LEADING_IMPORTS = /^(?:\s|\/\/.*\n|import\s*\([^)]*\);?|import\s*(?:[\w.]+\s*)?"[^"]*";?)*/;

function asProgram({ code, resident }: Source): string {
  if (WHOLE_PROGRAM.test(code)) return code;
  const imports = LEADING_IMPORTS.exec(code)?.[0] ?? '';
  const body = code.slice(imports.length);
  const missing = PACKAGES.map((entry) => ({ path: entry.split('.')[0], use: entry.replace(/.*\//, '') })).filter(
    ({ use }) => {
      const name = use.split('.')[0];
      return (
        new RegExp(`\\b${name}\\.[A-Z]`).test(body) && !new RegExp(`["/]${name}(/v\\d)?"|\\b${name}\\s+"`).test(imports)
      );
    },
  );
  // It all goes on lines that the script already has, so that errors name its own line numbers.
  const head = `package main; ${missing.map(({ path }) => `import "${path}"; `).join('')}${imports}`;
  const uses = missing.map(({ use }) => `var _ = ${use}\n`).join('');
  return resident ? `${head}${body}\n${uses}` : `${head}func main() { ${body}\n}\n${uses}`;
}

/** What the script is given. The build leaves out any of these that the script declares itself. */
function gifts(resident: boolean): Record<string, string> {
  return {
    readFile: 'var readFile = netgetRunner.ReadFile',
    readTable: 'var readTable = netgetRunner.ReadTable',
    sql: 'var sql = netgetRunner.SQL',
    ...(resident
      ? { main: 'func main() {}', init: 'func init() { netgetRunner.Serve(handle) }' }
      : { input: 'var input = netgetRunner.Input' }),
  };
}

export const GO: Runtime = {
  programs: ['go'],
  holdsCopies: false,
  async prepare(go, source, log) {
    const program = await buildGo(
      go,
      { runner: RUNNER, script: asProgram(source), gifts: gifts(source.resident) },
      log,
    );
    return { program, args: [] };
  },
};
