import { MUST_DEFINE_HANDLE, type Runtime } from './runner.ts';

const RUNNER = String.raw`
import sys
# The runner's own imports must not find modules in the working folder.
here = [sys.path.pop(0)] if sys.path[:1] == [''] else []
import builtins, json, os, threading, traceback, types

for fd in (3, 4):
    os.set_inheritable(fd, False)
jobs, replies, channel = open(4, 'rb'), open(3, 'rb', closefd=False), open(3, 'wb', closefd=False)
loads, dumps, lock = json.loads, json.dumps, threading.RLock()
setup = loads(jobs.readline())

def send(kind, text=''):
    with lock:
        channel.write((kind + text + '\n').encode())
        channel.flush()

class ServiceError(Exception):
    pass

def call(*request):
    with lock:
        send('C', dumps(request))
        reply = loads(replies.readline())
    if 'error' in reply:
        raise ServiceError(reply['error'])
    return reply['value']

builtins.ServiceError = ServiceError
builtins.read_file = lambda path: call('read_file', path)
builtins.read_table = lambda path: call('read_table', path)
builtins.sql = lambda database, query, params=None: call('sql', database, query, params)

def describe(error):
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == '<script>']
    text = error
    if isinstance(error, SyntaxError) and error.filename == '<script>':
        lines, text = [error.lineno], error.msg
    return dumps('%s: %s%s' % (type(error).__name__, text, ' (line %s)' % lines[-1] if lines else ''))

def flush(*streams):
    for stream in streams:
        try:
            stream.flush()
        except Exception:
            pass

def fresh(name):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = '<script>'
    return module

def serve_resident():
    copies = {}
    while True:
        header = jobs.readline().split()
        if not header:
            return
        message = loads(jobs.readline())
        for copy in header[1:]:
            copies.pop(copy, None)
        try:
            module = copies.get(header[0])
            if module is None:
                module = fresh('script')
                exec(program, module.__dict__)
                if not callable(getattr(module, 'handle', None)):
                    raise NameError('${MUST_DEFINE_HANDLE}')
                copies[header[0]] = module
            result = module.handle(message['event_type_id'], message['event'], message)
            if isinstance(result, types.CoroutineType):
                import asyncio
                result = asyncio.run(result)
            verdict = 'A', dumps(result)
        except BaseException as error:
            verdict = 'E', describe(error)
        flush(sys.stdout, sys.stderr)
        send(*verdict)

def run_plain():
    try:
        exec(program, fresh('__main__').__dict__)
    except SystemExit as end:
        if end.code is not None and not isinstance(end.code, int):
            return 'E', dumps('it exited: %s' % (end.code,))
        return 'X', str((end.code or 0) & 255)
    except BaseException as error:
        return 'E', describe(error)
    return 'X', '0'

def serve_plain():
    # Stdin is a real file, so that every way of reading it works, in the script's children too.
    if hasattr(os, 'memfd_create'):
        holder = open(os.memfd_create('input'), 'r+b', 0)
    else:
        import tempfile
        holder = tempfile.TemporaryFile(buffering=0)
    sys.path[:0] = here
    kept, marker, path = (holder.fileno(), os.dup(1), os.dup(2)), setup['marker'].encode(), sys.path[:]
    while jobs.readline():
        holder.seek(0)
        holder.write(jobs.readline())
        holder.truncate()
        holder.seek(0)
        streams = []
        for fd, name in enumerate(('stdin', 'stdout', 'stderr')):
            os.dup2(kept[fd], fd)
            streams.append(open(fd, 'w' if fd else 'r', 1 if fd == 2 else 8192, 'utf-8', 'backslashreplace', closefd=False))
            setattr(sys, name, streams[fd])
            setattr(sys, '__%s__' % name, streams[fd])
        verdict = run_plain()
        # The event lasts as long as its threads, except a pool's idle ones, which never end.
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread() and 'PoolExecutor' not in thread.name:
                thread.join()
        flush(sys.stdout, sys.stderr, *streams[1:])
        sys.path[:] = path
        os.write(kept[1], marker)
        os.write(kept[2], marker)
        send(*verdict)

try:
    program = compile(setup['code'], '<script>', 'exec')
except Exception as error:
    send('E', describe(error))
    sys.exit(1)
runner = sys.modules['__main__']
send('R')
if setup['resident']:
    sys.path[:0] = here
    serve_resident()
else:
    serve_plain()
`;

export const PYTHON: Runtime = {
  programs: ['python3', 'python'],
  holdsCopies: true,
  prepare: async (program) => ({ program, args: ['-X', 'utf8', '-c', RUNNER] }),
};
