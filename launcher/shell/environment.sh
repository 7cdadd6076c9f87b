# shellcheck shell=bash disable=SC2154 # rhpc_root is the front's
# What a traced process needs in its environment. Nothing here starts a process.

rhpc_is_on() {
  [[ ${1,,} =~ ^[[:space:]]*(y|yes|t|true|on|0*[1-9][0-9]*)[[:space:]]*$ ]]
}

# Lines of VARIABLE=value, for the variables that the user has not set. The file is read, never run, and no fault in it
# stops a job.
rhpc_read_site_defaults() {
  local file=${ROCPROF_HPC_DEFAULTS-$rhpc_root/etc/defaults.conf} line number=0 name value told=''
  local setting='^[[:space:]]*(export[[:space:]]+)?(ROCP[A-Z0-9_]+)[[:space:]]*=[[:space:]]*(.*[^[:space:]])?'
  if [[ ! -r $file || -d $file ]]; then
    [[ -z $ROCPROF_HPC_DEFAULTS ]] || rhpc_notice "cannot read $file, which ROCPROF_HPC_DEFAULTS names; mend or unset it"
    return
  fi
  while IFS= read -r line || [[ -n $line ]]; do
    ((++number))
    line=${line#$'\xef\xbb\xbf'}
    if [[ $line == *$'\r'[!$'\r']* ]]; then
      rhpc_notice "$file:$number: its lines end in CR alone, and are passed over; save it with Unix line ends"
      return
    fi
    line=${line%%[[:blank:]]#*}
    [[ $line == '#'* || $line != *[![:space:]]* ]] && continue
    if [[ ! $line =~ $setting ]]; then
      [[ -n $told ]] || rhpc_notice "$file:$number: expected a line such as ROCPROF_HPC_MAX_TRACE_SIZE=500M; others are passed over"
      told=yes
      continue
    fi
    name=${BASH_REMATCH[2]} value=${BASH_REMATCH[3]}
    [[ $value == \"*\" || $value == \'*\' ]] && value=${value:1:-1}
    [[ -v $name ]] && continue
    export "$name=$value"
    rhpc_site_variables+=" $name "
  done <"$file"
}

# The user's variables are options, to be checked like flags. Those of an outer rocprof-hpc were checked there.
rhpc_variables_need_node() {
  local name
  [[ $ROCPROF_HPC_GPU_BACKEND == rocprofv3 ]] && return 0
  [[ -n $ROCPROF_HPC_WRAPPED ]] && return 1
  for name in "${!ROCPROF_@}" "${!ROCPROFILER_KERNEL_FILTER@}"; do
    [[ $rhpc_site_variables == *" $name "* ]] && continue
    case $name in
      ROCPROF_HPC_DEFAULTS | ROCPROF_HPC_DISABLE | ROCPROF_HPC_LAUNCH_FOLDER | ROCPROF_HPC_NODE) ;;
      ROCPROF_HPC_FRONT_PID | ROCPROF_HPC_ROCM_ROOT | ROCPROF_HPC_SYSFS) ;;
      ROCPROF_OUTPUT_PATH | ROCPROF_OUTPUT_FILE_NAME) [[ ${!name} == *[%\{]* ]] && rhpc_find_node && return 0 ;;
      *) rhpc_find_node && return 0 ;;
    esac
  done
  return 1
}

# Sets rhpc_library to what a loader's list can hold for a library of ours. Such lists split at blanks and expand
# $LIB, so from a folder with those in its name, the library goes by its own name and is found by the search path.
rhpc_name_library() {
  rhpc_library=$rhpc_root/dist/$1
  if [[ $rhpc_root =~ [:\;]|\$\{?(LIB|ORIGIN|PLATFORM) ]]; then
    rhpc_fail 2 "the loader cannot take a library from $rhpc_root; install in a folder without : ; or \$LIB in its name"
  elif [[ $rhpc_root == *[[:space:]]* ]]; then
    rhpc_library=$1
    rhpc_append LD_LIBRARY_PATH "$rhpc_root/dist"
  fi
}

rhpc_append() {
  [[ :${!1}: == *":$2:"* ]] || export "$1=${!1:+${!1}:}$2"
}

rhpc_preload() {
  export ROCPROF_HPC_LAUNCH_FOLDER=${ROCPROF_HPC_LAUNCH_FOLDER:-$PWD}
  [[ -n $SLURM_JOB_ID$PBS_JOBID$LSB_JOBID$FLUX_JOB_ID ]] && export ROCPROF_HPC_FRONT_PID=$$
  [[ $LD_PRELOAD == *librocprof-hpc.so* ]] && return
  # Ours goes first: another PMPI tool calls PMPI_ functions, so a library behind it would see nothing.
  rhpc_name_library librocprof-hpc.so
  export LD_PRELOAD=${ROCPROF_PRELOAD:+$ROCPROF_PRELOAD:}$rhpc_library${LD_PRELOAD:+:$LD_PRELOAD}
  # AddressSanitizer ends an app that has any library ahead of it, unless it is told not to mind.
  export ASAN_OPTIONS=verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
  local cupti=$rhpc_root/dist/librocprof-hpc-cupti.so
  if [[ -f $cupti && ${ROCPROF_HPC_GPU_BACKEND:-auto} =~ ^(auto|cupti)$ ]]; then
    export CUDA_INJECTION64_PATH=${CUDA_INJECTION64_PATH:-$cupti} NVTX_INJECTION64_PATH=${NVTX_INJECTION64_PATH:-$cupti}
  fi
}

# The preloaded library finds the app's own SDK. One of a version that it does not know is for launcher/rocm/.
rhpc_sdk_needs_node() {
  local roots=("$ROCPROF_HPC_ROCM_ROOT" "$ROCM_PATH" "$ROCM_HOME") program root known
  [[ ${ROCPROF_HPC_GPU_BACKEND:-auto} =~ ^(auto|rocprofiler)$ ]] || return 1
  for program in rocprofv3 hipcc; do
    hash "$program" 2>/dev/null && roots+=("${BASH_CMDS[$program]%/*}/..")
  done
  for root in "${roots[@]}" /opt/rocm; do
    [[ -n $root && -e $root/lib/librocprofiler-sdk.so ]] || continue
    for known in "$root"/lib/librocprofiler-sdk.so.{0.4,0.5,0.6,1}*; do
      [[ $known -ef $root/lib/librocprofiler-sdk.so ]] && return 1
    done
    rhpc_find_node
    return
  done
  return 1
}
