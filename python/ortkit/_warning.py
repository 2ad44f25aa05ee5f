"""For the callers that never look at `Session.fallbacks`: code written for onnxruntime, and Ray's workers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ._errors import Fallback, Finding
from ._session import Session


class FallbackWarning(UserWarning):
    """Work that could have gone to an earlier backend runs on a later one. `findings` says why."""

    def __init__(self, summary: str, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(summary, self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, [self.args[0], *self.findings]))


def fallback_warning(session: Session, earlier: Iterable[Fallback] = ()) -> FallbackWarning | None:
    """What a session's owner should hear, if anything. `earlier` were passed over before it was opened."""
    fallbacks = (*earlier, *session.fallbacks)
    findings = [finding for fallback in fallbacks for finding in fallback.findings]
    nodes = session.placement.nodes if session.backend != "cpu" else ()
    left = Counter(n.op for n in nodes if n.backend == "cpu" and not n.shape_arithmetic)
    if left:
        operators = ", ".join(f"{op} ({count})" for op, count in left.most_common())
        summary = f"{session.backend} leaves these operators to the CPU: {operators}"
        findings.append(Finding("cpu-fallback", left.most_common(1)[0][0], summary))
    if not findings:
        return None
    if not fallbacks:
        return FallbackWarning(f"the model runs only partly on {session.backend}", findings)
    passed = " or ".join(fallback.backend for fallback in fallbacks)
    return FallbackWarning(f"the model runs on {session.backend}, not on {passed}", findings)
