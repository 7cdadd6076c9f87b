# shellcheck shell=bash disable=SC2154 # rhpc_root is the front's
# Where Node cannot run, the job still starts, with the options that the library can read for itself.

rhpc_start_without_node() {
  local -A rhpc_follows rhpc_variables
  local rhpc_flag rhpc_kind rhpc_name rhpc_value rhpc_ignored=''
  while read -r rhpc_flag rhpc_kind rhpc_name; do
    rhpc_follows[$rhpc_flag]=$rhpc_kind rhpc_variables[$rhpc_flag]=$rhpc_name
  done <"$rhpc_root/dist/generated/flags.txt"

  while [[ $1 == -?* ]]; do
    [[ $1 == -- ]] && shift && break
    rhpc_flag=${1%%=*} rhpc_value=1
    rhpc_kind=${rhpc_follows[$rhpc_flag]}
    if [[ -z $rhpc_kind && ${rhpc_follows[${1:0:2}]} =~ value|list ]]; then
      rhpc_flag=${1:0:2} rhpc_value=${1:2}
    elif [[ -z $rhpc_kind ]]; then
      rhpc_fail 2 "unknown option $rhpc_flag, and Node.js cannot run here to look closer"
    elif [[ $1 == *=* ]]; then
      rhpc_value=${1#*=}
    elif [[ $rhpc_kind == value ]]; then
      shift && rhpc_value=$1
    elif [[ $rhpc_kind == list ]]; then
      while (($# > 1)) && [[ $2 != -* ]]; do shift; done
    fi
    shift
    rhpc_name=${rhpc_variables[$rhpc_flag]}
    if [[ -n $rhpc_name ]]; then export "$rhpc_name=$rhpc_value"; else rhpc_ignored+=" $rhpc_flag"; fi
  done

  (($# > 0)) || rhpc_fail 2 "$rhpc_needs_node"
  rhpc_check_program "$1"
  printf 'rocprof-hpc: Node.js cannot run here, so the program starts with its options unchecked%s\n' \
    "${rhpc_ignored:+, and without$rhpc_ignored}" >&2
  exec "$rhpc_program" "${@:2}"
}
