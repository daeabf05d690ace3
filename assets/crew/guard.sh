#!/bin/sh
# Runs a builder's command inside claude's sandbox.
# Arguments: a file that must be hidden, a file to make, the worktree, the most seconds, the most
# bytes of output, and then the variables and the program.
hidden=$1 proof=$2 worktree=$3 seconds=$4 bytes=$5
shift 5

# Claude drops a whole settings file, and with it the sandbox, if it dislikes one value.
if [ -e "$hidden" ] || head -c 1 /proc/1/environ >/dev/null 2>&1; then
  echo "it was not in effect"
  exit 1
fi
cd "$worktree" && : >"$proof" && output=$(mktemp) || exit 1

# Of a long output claude would show the start, and a failure's cause is at the end.
timeout -k 1 "$seconds" env -i TMPDIR="$TMPDIR" "$@" >"$output" 2>&1 </dev/null
status=$?
tail -c "$bytes" "$output"
rm -f "$output"
if [ $status = 124 ]; then echo "[Stopped after $seconds s.]"; else echo "[Ended with exit status: $status.]"; fi
