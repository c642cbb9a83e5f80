"""The gauntlet's results as Markdown."""

from mysqltop.sandbox import VERSIONS
from mysqltop.sandbox.install import MARIADB_11

_KINDS = {"row": "Incident", "variant": "Variant", "slowdown": "Slowdown", "healthy": "Healthy server"}


def _cell(incident, version, results, reasons):
    if reason := incident.cannot.get(version):
        return f"n/a ({reasons.setdefault(reason, len(reasons) + 1)})"
    result = results.get((incident.name, version))
    if result is None:
        return "not run"
    if not result["passed"]:
        return "**FAIL**"
    figure = "no alarm" if result["seconds"] is None else f"{result['seconds']:.1f} s"
    return figure + ("*" if result.get("retried") else "")


def render(incidents, results):
    lines, reasons = [], {}
    for kind, heading in _KINDS.items():
        if group := [incident for incident in incidents if incident.kind == kind]:
            versions = [*VERSIONS, *{version for _, version in results} & {MARIADB_11}]
            names = [version.replace("mariadb", "MariaDB").replace("-", " ") for version in versions]
            lines += ["| " + " | ".join([heading, *names]) + " |", "|---" * (len(versions) + 1) + "|"]
            for incident in group:
                cells = [_cell(incident, version, results, reasons) for version in versions]
                lines.append("| " + " | ".join([f"`{incident.name}`", *cells]) + " |")
            lines.append("")
    lines += [f"{number}. {reason}" for reason, number in reasons.items()]
    names = {incident.name for incident in incidents}
    shown = [result for result in results.values() if result["name"] in names]
    lines += ["", f"{sum(result['passed'] for result in shown)} of {len(shown)} runs passed."]
    lines.append(
        "A time is from the trouble beginning until the first screen showed the finding and its fix."
    )
    if any(result.get("retried") for result in shown):
        lines.append("A run marked * failed beside other runs, and passed when repeated alone.")
    if any(result["quick"] or not result["screen"] for result in shown):
        lines.append("Some runs had lowered thresholds or no screen, so this is not the full gauntlet.")
    if failed := [result for result in shown if not result["passed"]]:
        lines += ["", *(f"- `{r['name']}` on {r['version']}: {r['detail'].splitlines()[0]}" for r in failed)]
    return "\n".join(lines)
