import { FieldError } from '../../base/errors.ts';
import { runTool } from './process-group.ts';
import { MUST_DEFINE_HANDLE, type Runtime } from './runner.ts';

const CHECK_TIMEOUT_MS = 30_000;

// `evaluate` comes first, so that the script sees none of the runner's variables and pragmas.
const RUNNER = String.raw`
sub Netget::evaluate { eval shift }
package Netget;
use strict;
use JSON::PP ();
use POSIX ();
use Symbol ();

my $json = JSON::PP->new->utf8->allow_nonref->allow_blessed->convert_blessed;
open(my $jobs, '<&=', 4) and open(my $replies, '<&', 3) and open(my $channel, '>&=', 3) or die "no channel: $!";
binmode $_ for $jobs, $replies, $channel;

sub line { local ($/, $.) = ("\n"); scalar readline $_[0] }
sub put {
  my ($handle, $text) = @_;
  while (length $text) {
    my $written = syswrite $handle, $text;
    defined $written ? substr($text, 0, $written, '') : $!{EINTR} || POSIX::_exit(1);
  }
}
sub tell_host { put($channel, "$_[0]\n") }
sub call {
  tell_host('C' . $json->encode([@_]));
  my $reply = $json->decode(line($replies));
  die "$reply->{error}\n" if exists $reply->{error};
  $reply->{value};
}

my $setup = $json->decode(line($jobs));
utf8::encode(my $code = $setup->{code});
my ($body, $data) = split /^__(?:END|DATA)__\r?(?:\n|\z)/m, $code, 2;

# The services give way to a script's own subs.
sub prepare {
  my ($package) = @_;
  no strict 'refs';
  for my $name (qw(read_file read_table sql)) {
    *{$package . "::$name"} = sub { call($name, @_) } unless $body =~ /\bsub\s+$name\b/;
  }
  open(*{$package . '::DATA'}, '<', \$data) if defined $data;
  "package $package;\n#line 1 script\n$body";
}

sub serve_resident {
  my %copies;
  { no warnings; *CORE::GLOBAL::exit = sub (;$) { die 'it exited with status ' . ($_[0] || 0) . "\n" } }
  $| = 1;
  while (defined(my $header = line($jobs))) {
    my ($copy, @ended) = split ' ', $header;
    my $input = line($jobs);
    delete $copies{$_} and Symbol::delete_package("Script$_") for @ended;
    my $answer = eval {
      my $handle = $copies{$copy} ||= do {
        my $package = $copy ? "Script$copy" : 'main';
        evaluate(prepare($package));
        my ($error, $found) = ($@, $package->can('handle'));
        Symbol::delete_package($package) if $copy and $error || !$found;
        die $error if $error;
        $found or die "${MUST_DEFINE_HANDLE}\n";
      };
      my $message = $json->decode($input);
      my @result = $handle->($message->{event_type_id}, $message->{event}, $message);
      $json->encode(@result > 1 ? \@result : $result[0]);
    };
    tell_host(defined $answer ? "A$answer" : 'E' . $json->encode("$@" =~ s/\s+\z//r));
  }
}

# Each event runs in a fork, which is the only way to fresh globals in Perl. Modules are loaded once, ahead of it.
sub serve_plain {
  my $source;
  while (defined line($jobs)) {
    my $input = line($jobs);
    $source //= do {
      for my $module ($body =~ /^\s*use\s+([A-Z][\w:]*)/mg) { evaluate("require $module") }
      prepare('main');
    };
    pipe(my $reader, my $writer) or die "cannot make a pipe: $!";
    my $pid = fork // die "cannot fork: $!";
    if (!$pid) {
      close $writer;
      open(STDIN, '<&', $reader) or die "cannot open stdin: $!";
      close $reader;
      srand;
      evaluate($source);
      exit 0 unless $@;
      print STDERR $@ =~ s/\s*\n(?=.)/; /gr;
      exit 255;
    }
    close $reader;
    { local $SIG{PIPE} = 'IGNORE'; binmode $writer; print $writer $input; close $writer }
    waitpid $pid, 0;
    my $status = $? & 127 ? -($? & 127) : $? >> 8;
    put($_, $setup->{marker}) for \*STDOUT, \*STDERR;
    tell_host("X$status");
  }
}

tell_host('R');
$setup->{resident} ? serve_resident() : serve_plain();
`;

/** Compiles the code behind a `return`, so that none of it runs. */
const CHECKER = String.raw`
sub Netget::evaluate { eval shift }
sub read_file; sub read_table; sub sql;
open(my $in, '<&=', 4) or exit 0;
my ($code) = split /^__(?:END|DATA)__\r?$/m, do { local $/; <$in> };
$SIG{__WARN__} = sub {};
Netget::evaluate("return;\n#line 1 script\n$code");
exit 0 if !$@ or $@ =~ /^Can't locate/;
print STDERR $@;
exit 3;
`;

const INERT_USE =
  /\b(use|no)\s+(v?5[\d.]*|strict|warnings|utf8|feature|JSON|JSON::PP|POSIX|Encode|MIME::Base64|(List|Scalar)::Util)(\s*(qw\([\w\s:]*\)|'[\w:.]*'|\(\)))?\s*;/g;
/** Perl runs these while it compiles: special blocks, imports, and subs that stand in for its own hooks. */
const RUNS_WHILE_COMPILING = /BEGIN|CHECK|INIT|END\s*[{(:#]|\b(use|no|package)\b|\bsub\b(?!\s*[a-z\d_]*\s*[{(])/;

export const PERL: Runtime = {
  programs: ['perl'],
  holdsCopies: true,
  async prepare(program, { code }) {
    if (!RUNS_WHILE_COMPILING.test(code.replace(INERT_USE, ';'))) {
      const check = { program, args: ['-e', CHECKER] };
      const { status, stderr } = await runTool(check, { input: code, timeoutMs: CHECK_TIMEOUT_MS });
      if (status === 3) throw new FieldError(['code'], stderr.split('\n', 1)[0] as string);
    }
    return { program, args: ['-e', RUNNER] };
  },
};
