"""workloads-judge.py SUMMARY CASE [PLANTED_NS]: prints whether the summary of a run of workloads.sh is right."""
import json
import sys

path, case, *planted = sys.argv[1:]
with open(path) as file:
    summary = json.load(file)
moved = [row for row in summary["collectives"] if row["library"] == "rccl" and row["op"] != "comm_create"]
of_kind = lambda *kinds: [finding for finding in summary["findings"] if finding["kind"] in kinds]
blaming = [finding for finding in of_kind("straggler", "imbalance", "stall", "hang", "mismatch") if finding["ranks"]]

checks = {}
if case in ("healthy", "late"):
    count = sum(row["count"] for row in moved) + summary["messages"]["matched"]
    lacking = sum(row["unmatched"] for row in moved) + summary["messages"]["unmatched"] + summary["unlinked_kernels"]
    checks[f"all of {count} operations are matched"] = count > 0 and lacking == 0
    checks["none is inferred"] = not any(row["inferred"] for row in moved)
if case in ("healthy", "cancelled"):
    checks["nobody is named, and there is no hang"] = not blaming and not of_kind("hang")
if case == "late":
    checks["rank 1 alone is named"] = [finding["ranks"] for finding in blaming] == [[1]]
    share = (blaming[0]["cost_ns"] or 0) / int(planted[0]) if blaming else 0
    checks[f"its cost, {share:.0%} of what was planted, is within 10%"] = abs(share - 1) <= 0.1
if case == "stuck":
    named = [(hang["ranks"], "spin_kernel" in hang["text"]) for hang in of_kind("hang")]
    checks["rank 1 and its kernel are named"] = named == [([1], True)]

for check, holds in checks.items():
    print(f"{'ok    ' if holds else 'FAILED'} {path}: {check}")
sys.exit(not all(checks.values()))
