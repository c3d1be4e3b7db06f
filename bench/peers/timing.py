"""What the comparisons share: calling a running regretd, and timing it beside a peer."""
import json
import sys
import time
import urllib.request
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def post(route: str, body: dict[str, Any]) -> dict[str, Any]:
    """Asks the service whose address is the script's argument, bypassing its cache."""
    address = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080"
    headers = {"Content-Type": "application/json", "Cache-Control": "no-cache"}
    with urllib.request.urlopen(urllib.request.Request(address + route, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def quickest(work: Callable[[], T], runs: int = 2) -> tuple[float, T]:
    """The least seconds of some runs, which leaves compilation out, and the last result."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def report(name: str, ours: float, theirs: float, difference: float) -> None:
    print(f"{name:32} regretd {ours:7.4f} s   peer {theirs:7.4f} s   {theirs / ours:6.1f} x   results differ by {difference:.1e}", flush=True)
