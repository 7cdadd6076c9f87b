"""workloads-judge.py WORKLOAD-CASE…: prints whether the reports that workloads.sh left in this folder are right."""
import json
import re
import sys
from pathlib import Path


def log_of(run):
    return Path(f"{run}.log").read_text()


def seconds_of(run):
    return max(map(float, re.findall(r"took (\S+) s", log_of(run))))


def results_of(run):
    return sorted(re.findall(r"rank (\d) took \S+ s for (\S+)", log_of(run)))


def checks_of(run):
    workload, case = run.split("-")
    if case in ("bare", "healthy", "late", "collector"):
        yield "all ranks end well", log_of(run).count("exit 0") == 4
    if case == "bare":
        return
    summary = json.loads(Path(f"{run}{'-live' * case.startswith('stuck')}-report/summary.json").read_text())
    moved = [row for row in summary["collectives"] if row["library"] == "rccl" and row["op"] != "comm_create"]
    of_kind = lambda *kinds: [finding for finding in summary["findings"] if finding["kind"] in kinds]
    naming = [finding for finding in summary["findings"] if finding["ranks"]]

    if case in ("healthy", "late", "collector"):
        count = sum(row["count"] for row in moved) + summary["messages"]["matched"]
        lacking = sum(row["unmatched"] for row in moved) + summary["messages"]["unmatched"] + summary["unlinked_kernels"]
        yield f"all of {count} operations are matched", count > 0 and lacking == 0
        yield "none is inferred", not any(row["inferred"] for row in moved)
    if case in ("healthy", "cancelled"):
        yield "nobody is named, and there is no hang", not naming and not of_kind("hang", "mismatch")
    if case == "late":
        yield "rank 1 alone is named", [finding["ranks"] for finding in naming] == [[1]]
    if case in ("late", "collector"):
        found = naming if case == "late" else of_kind("pauses")
        cost = (found[0]["cost_ns"] or 0) / 1e9 if found else 0
        # On a shared GPU the transfers' times differ from run to run, so the delay is timed in the run itself.
        planted = sum(map(float, re.findall(r"delayed by (\d+\.\d+) s", log_of(run))))
        gain = seconds_of(run) - seconds_of(f"{workload}-healthy")
        told = f"its cost of {cost:.2f} s is within 10% of the {planted:.2f} s planted (the rerun gains {gain:.2f} s)"
        yield told, abs(cost / planted - 1) <= 0.1
    if case.startswith("stuck"):
        named = [(hang["ranks"], "spin_kernel" in hang["text"]) for hang in of_kind("hang")]
        yield "rank 1 and its kernel are named", named == [([1], True)]
    if case == "healthy":
        bare = f"{workload}-bare"
        times = f"{seconds_of(run):.2f} s for {seconds_of(bare):.2f}"
        yield f"its results are those of the bare run, in {times}", results_of(run) == results_of(bare)


failed = False
for run in sys.argv[1:]:
    try:
        for check, holds in checks_of(run):
            print(f"{'ok    ' if holds else 'FAILED'} {run}: {check}")
            failed |= not holds
    except (OSError, ValueError) as error:
        print(f"FAILED {run}: a run that it needs left no result ({error})")
        failed = True
sys.exit(failed)
