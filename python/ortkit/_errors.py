from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Finding:
    """One cause of a failure. Programs match `code` and `subject`; the other texts are for people.

    Attributes:
        code: Such as "library-missing".
        subject: The thing at fault: a library, an input, an option, an operator.
        summary: One sentence, with the actual values.
        evidence: What it was concluded from, ONNX Runtime's own message included.
        fix: Steps or commands, the most likely first.
    """

    code: str
    subject: str
    summary: str
    evidence: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _native.format_finding(self)


@dataclass(frozen=True)
class Fallback:
    """A backend that was listed but passed over, and why."""

    backend: str
    findings: tuple[Finding, ...]


class Error(Exception):
    """A failure, with its causes. It can be pickled.

    Attributes:
        findings: Root cause first. Never empty.
        fallbacks: The backends that had been passed over when a load failed.
    """

    def __init__(self, findings: Iterable[Finding], fallbacks: Iterable[Fallback] = ()) -> None:
        self.findings = tuple(findings)
        self.fallbacks = tuple(fallbacks)
        if not self.findings or not all(isinstance(finding, Finding) for finding in self.findings):
            raise TypeError("an ortkit.Error is made from one or more ortkit.Finding")
        super().__init__(self.findings, self.fallbacks)

    @property
    def code(self) -> str:
        """The first finding's code."""
        return self.findings[0].code

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def invalid_option(subject: str, summary: str, *fix: str) -> Error:
    return Error([Finding("option-invalid", subject, summary, fix=fix)])


def mismatch(subject: str, summary: str, *fix: str, cause: Exception | None = None) -> Error:
    evidence = (f"{type(cause).__name__}: {cause}",) if cause else ()
    return Error([Finding("input-mismatch", subject, summary, evidence, fix)])
