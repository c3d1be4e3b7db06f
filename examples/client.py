"""Choose features, forecast and audit with regretd. Run it from the project's root."""

import csv
import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any

URL = os.environ.get("REGRETD_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("REGRETD_TOKEN")


def post(route: str, body: dict[str, Any]) -> dict[str, Any]:
    """Send a JSON request, and exit with the service's explanation if it is refused."""
    request = urllib.request.Request(URL + route, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if TOKEN:
        request.add_header("Authorization", f"Bearer {TOKEN}")
    try:
        with urllib.request.urlopen(request, timeout=90) as response:
            reply: dict[str, Any] = json.load(response)
            return reply
    except urllib.error.HTTPError as error:
        sys.exit(f"{route}: {json.load(error)['detail']}")


def main() -> None:
    with open("examples/visits.csv", newline="", encoding="utf-8") as file:
        visits = list(csv.DictReader(file))
    table = {
        "features": [{"device": visit["device"], "minutes": float(visit["minutes"])} for visit in visits],
        "labels": [visit["bought"] for visit in visits],
    }

    ranking = post("/select", table | {"candidates": [["device"], ["minutes"]]})["ranking"]
    print("best terms:", *ranking[0]["terms"])

    forecasts = post("/predict", table)["forecasts"]
    audit = post("/audit", table | {"forecasts": forecasts})
    print(f"best loss in hindsight: {audit['best_loss']:.2f}")
    print(f"regret of the forecasts: {audit['regret']:.2f}")


if __name__ == "__main__":
    main()
