#!/bin/sh
# print-stack.sh PID SECONDS: prints the stacks of a process that had started by SECONDS after boot.
# It arrives on standard input, so no tool may read from there.

pid=$1
started_by=$2
export DEBUGINFOD_URLS=

has() { command -v "$1" >/dev/null; }

# Debuggers print each frame's arguments, strings too, and those may be secrets.
frames() {
  grep '^\(#\|Thread\|TID\| \)' | sed '/^#/ s/ ([[:alnum:]_@]*=.*)/ (...)/'
}

# Prints a tool's output if there is a stack in it, else keeps it as the reason.
attempt() {
  pattern=$1
  shift
  has "$1" || return 1
  output=$("$@" 2>&1 </dev/null)
  printf '%s\n' "$output" | grep -q "$pattern" && printf '%s\n' "$output" | frames && return 0
  reason="$1: $(printf '%s\n' "$output" | tail -n 3)"
  return 1
}

debugger() {
  attempt '^#0' "$1" -batch -nx -p "$pid" -ex 'thread apply all -ascending backtrace 40'
}

main() {
  started=$(sed 's/.*) //' "/proc/$pid/stat" 2>/dev/null | cut -d ' ' -f 20)
  if [ -z "$started" ] || [ $((started / $(getconf CLK_TCK))) -gt "$started_by" ]; then
    echo "Process $pid has ended."
    return 0
  fi
  reason='None of eu-stack, gdb, rocgdb and pstack is on the PATH.'
  if readlink "/proc/$pid/exe" | grep -q '/python[^/]*$'; then
    attempt '^Thread' py-spy dump --nonblocking --pid "$pid" && return 0
    echo "For Python's own frames, put py-spy on the PATH."
  fi
  attempt '^#1' eu-stack --source -p "$pid" || debugger gdb || debugger rocgdb || attempt '^#0' pstack "$pid" && return 0
  echo "$reason"
  return 1
}

main
