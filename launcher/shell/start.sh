# shellcheck shell=bash disable=SC2154 # rhpc_root is the front's
# Starting programs: our Node, and the app where something must follow it.

rhpc_needs_node='this needs Node.js 20 or later; put it on PATH, or name it in ROCPROF_HPC_NODE'

rhpc_fail() {
  printf 'rocprof-hpc: %s\n' "$2" >&2
  exit "$1"
}

# Only a job's first task speaks.
rhpc_notice() {
  [[ $RANK$PMIX_RANK$PMI_RANK$PALS_RANKID$SLURM_PROCID == *[1-9]* ]] || printf 'rocprof-hpc: %s\n' "$1" >&2
}

rhpc_is_command() {
  [[ $1 != */* && -f $rhpc_root/launcher/commands/$1.ts ]]
}

# Sets rhpc_program to the word that starts it.
rhpc_check_program() {
  rhpc_program=$1
  # srun and Open MPI look in the working folder after PATH.
  if [[ -n $SLURM_PROCID$PMIX_RANK$PMI_RANK$PALS_RANKID && $1 != */* && -f $1 ]] && ! rhpc_is_command "$1"; then
    type -P -- "$1" >/dev/null || rhpc_program=./$1
  fi
  set -- "$rhpc_program"
  # A setting, a URL or a whole quoted command in the program's place can hold a secret.
  local rhpc_shown=${1%%[=:]*}
  rhpc_shown=${rhpc_shown%% -*}
  [[ $rhpc_shown == "$1" ]] || rhpc_shown+=…
  rhpc_notice_static "$1"
  if [[ $1 != */* ]]; then
    type -P -- "$1" >/dev/null && return
    rhpc_is_command "$1" && rhpc_fail 2 "a command must be the first word, as in 'rocprof-hpc $1 [options]'"
    [[ -f $1 ]] && rhpc_fail 2 "'$1' is not on PATH; write ./$1 for the one in this folder"
    rhpc_fail 2 "'$rhpc_shown' is neither a program on PATH nor a command; see 'rocprof-hpc --help'"
  fi
  [[ -e $1 ]] || rhpc_fail 2 "there is no program '$rhpc_shown'; check its path from $PWD"
  [[ -d $1 ]] && rhpc_fail 2 "'$1' is a folder, not a program; to merge its traces, run 'rocprof-hpc report $1'"
  [[ -x $1 ]] || rhpc_fail 2 "'$1' may not be run; use 'chmod +x', or put its interpreter before it"
}

# A wholly static program takes no preload, so the library cannot say this itself. Only the first rank looks.
rhpc_notice_static() {
  [[ ${PMIX_RANK:-${PMI_RANK:-$SLURM_PROCID}} == 0 ]] && ! rhpc_is_on "$ROCPROF_HPC_DISABLE" || return 0
  local rhpc_file=$1 rhpc_head
  [[ $1 == */* ]] || rhpc_file=$(type -P -- "$1")
  [[ -f $rhpc_file && -r $rhpc_file ]] && LC_ALL=C read -rN 1024 rhpc_head <"$rhpc_file" || return 0
  # Most programs name their loader at the start.
  [[ $rhpc_head == $'\177ELF'* && $rhpc_head != */ld* ]] || return 0
  [[ $(LC_ALL=C LD_PRELOAD='' ldd -- "$rhpc_file" 2>&1) =~ 'not a dynamic'|'statically linked' ]] || return 0
  rhpc_notice 'the program is linked statically, so nothing of it is recorded; link it dynamically'
}

rhpc_is_launcher() {
  local pattern
  read -r pattern <"$rhpc_root/launcher/shell/launchers.pattern"
  [[ "${1##*/} $2 $3 " =~ $pattern ]]
}

# dist/node is the Node that built this install, for nodes where no module puts one on PATH. dist/node.libraries has
# the LD_LIBRARY_PATH that it ran with.
rhpc_find_node() {
  for rhpc_node in "$ROCPROF_HPC_NODE" "$rhpc_root/dist/node" node; do
    [[ -n $rhpc_node ]] && type -P -- "$rhpc_node" >/dev/null && return
  done
  return 1
}

# What is meant for the app stays out of Node: its preloads, its libraries (an older libstdc++ would keep Node from
# starting), and certificates that double Node's start-up time. launcher/main.ts gives the libraries back to children.
rhpc_exec_node() {
  rhpc_find_node || rhpc_fail 2 "$rhpc_needs_node"
  local node=("$rhpc_node")
  ulimit -Sv unlimited -Sd unlimited 2>/dev/null || rhpc_fit_node_into_limits "$1"
  [[ $1 == launch.js ]] && export RHPC_APP_PRELOAD=$LD_PRELOAD && unset NODE_OPTIONS
  unset LD_PRELOAD NODE_EXTRA_CA_CERTS
  export RHPC_APP_LIBRARY_PATH=$LD_LIBRARY_PATH RHPC_NODE_LIBRARY_PATH=$LD_LIBRARY_PATH
  [[ $rhpc_node == "$rhpc_root/dist/node" ]] && IFS= read -r RHPC_NODE_LIBRARY_PATH <"$rhpc_node.libraries"
  LD_LIBRARY_PATH=$RHPC_NODE_LIBRARY_PATH exec "${node[@]}" "$rhpc_root/dist/$1" "${@:2}"
}

# Sets `node` under a hard limit of memory, which is the app's and has no room for Node's habits.
rhpc_fit_node_into_limits() {
  ulimit -Sv hard -Sd hard
  # Each of its threads would reserve the app's stack size, and it waits for ever for one that cannot start.
  ulimit -Ss 2048 2>/dev/null
  [[ $1 == launch.js ]] || return
  # Without its compiler it fits into 200 MB. Releases that know the last flag print a warning without it.
  node=(timeout --foreground -s KILL 60 env MALLOC_ARENA_MAX=1 "$rhpc_node" --jitless --no-expose-wasm)
  "${node[@]}" --version &>/dev/null || unset 'node[-1]'
}

# Runs a command as a child with our descriptors, passes our signals on to it, and returns its exit status.
rhpc_supervise() {
  (
    trap - INT QUIT
    "$@"
  ) <&0 &
  rhpc_child=$!
  for rhpc_signal in HUP INT QUIT TERM USR1 USR2 ALRM URG XCPU; do
    # shellcheck disable=SC2064
    trap "rhpc_pass_on $rhpc_signal" "$rhpc_signal"
  done
  while rhpc_interrupted=''; do
    wait "$rhpc_child" 2>/dev/null
    rhpc_ending=$?
    [[ -n $rhpc_interrupted ]] || return "$rhpc_ending"
  done
}

# The watch reads a pipe that only this shell holds open, and ends when that closes. A brief launch starts no Node.
rhpc_start_watch() {
  # shellcheck disable=SC2034 # it names rhpc_watch_PID
  coproc rhpc_watch {
    trap '' INT USR1 USR2
    read -rt 2
    (($? > 128)) && rhpc_beside --during-launch
  } 3>&2 &>/dev/null
  disown
}

# It does not wait, since the watch may be stuck on a file server.
rhpc_stop_watch() {
  [[ -z $rhpc_watch_PID ]] || kill -KILL "$rhpc_watch_PID" 2>/dev/null
}

# A pass that failed, or that was asked to stop, is the last.
rhpc_stop_unless_well() {
  [[ $1 == 0 && -z $rhpc_asked_to_stop ]] || exit "$1"
}

rhpc_pass_on() {
  rhpc_interrupted=$1
  [[ $1 =~ HUP|INT|QUIT|TERM ]] && rhpc_asked_to_stop=yes
  # The terminal sends its keys' signals to the child as well, and a second one makes a launcher give up its ranks.
  [[ $1 == INT || $1 == QUIT ]] && rhpc_in_foreground && return
  kill -s "$1" "$rhpc_child" 2>/dev/null
}

rhpc_in_foreground() {
  local stat fields
  read -r stat </proc/$$/stat
  IFS=' ' read -ra fields <<<"${stat##*) }"
  [[ ${fields[2]} == "${fields[5]}" ]]
}
