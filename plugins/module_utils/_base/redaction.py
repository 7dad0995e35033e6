"""Private to slipway.kube. Takes what pods were given out of a log, before that leaves the journal. Pure."""

from __future__ import annotations

import re

HIDDEN = "(hidden)"
# What journalctl puts before a message, unless it is told to print only that.
_STAMP = re.compile(r"(?:\d{4}-\d\d-\d\dT\S+|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d) \S+ [^\s:]+: ")
# How the kubelet, containerd and systemd begin a message. Any other line goes on with the message before it.
_BEGINNING = re.compile(
    r'[IWEF]\d{4} \d\d:|\{"(ts|level)":|time="\d|[\w@.-]+\.service: |(Start|Stopp)(ed|ing) \S+\.service'
)
# From here on, a message may hold a pod's environment, or a command line that it was expanded into.
_PAYLOAD = re.compile(
    r"""
      &(?:v1\.)?(?:Ephemeral)?Container(?:Common)?\{(?:Name:[\w-]+,(?:Image:[^\s,]*,)?)?  # a spec, as Go prints it
    | &(?:v1\.)?(?:Pod|PodSpec|ContainerConfig|Probe|ExecAction|Lifecycle\w*|Exec\w*Request)\{
    | \b(?:EnvVar|KeyValue)\{ | \b(?:Envs?|Args|Command):[\[(]
    | "(?i:envs?|args|command|cmd|execCommand|output|probe)\\*":                          # as JSON
    | \b(?:cmd|command|execCommand|args|output|probe)=(?=[\[{<"&])                        # probes and hooks
    | \b(?:with\ command|[Cc]ommand\ (?=['\[])|spec:\ (?=[(&{])|setenv\b)  # containerd and runc
    | \b(?:exec:\ (?=\\*")|invalid\ environment\ variable)
    """,
    re.VERBOSE,
)
# What follows a container's spec is the reason that it did not start.
_REASON = re.compile(r".*\} (start failed in pod [\w.-]+_[\w-]+\([\w-]+\): .*)", re.DOTALL)
# The middle of a spec, whose beginning the journal no longer has.
_REMAINDER = re.compile(r"\t|.*,ValueFrom:")
_CREDENTIAL = re.compile(r"(?<=://)[^\s/@]+(?=@)|\beyJ[\w-]+\.[\w.-]+|\b[a-z0-9]{6}\.(?![0-9a-f]{16})[a-z0-9]{16}\b")


def redact(log: str) -> str:
    """Values may hold any text, so no end of one is trusted: all from the start of a payload goes."""
    messages: list[tuple[str, list[str]]] = []
    # Not splitlines(), which also splits at characters that the journal keeps within a line.
    for line in log.split("\n"):
        stamp = found[0] if (found := _STAMP.match(line)) else ""
        text = line[len(stamp) :]
        if messages and not _BEGINNING.match(text):
            messages[-1][1].append(text)
        else:
            messages.append((stamp, [text]))
    return "\n".join(stamp + _without_payload("\n".join(lines)) for stamp, lines in messages)


def _without_payload(message: str) -> str:
    payload = _PAYLOAD.search(message)
    if _REMAINDER.match(message[: payload.start() if payload else None]):
        return HIDDEN
    if payload:
        reason = _REASON.match(message, payload.end())
        message = f"{message[: payload.end()]} {HIDDEN}" + (f" {_without_payload(reason[1])}" if reason else "")
    return _CREDENTIAL.sub(HIDDEN, message)
