"""Choose a model, fit it and predict with regretd. Run it from the project's root."""

import json
import os
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

URL = os.environ.get("REGRETD_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("REGRETD_TOKEN")


def post(route: str, csv: Path, **settings: str) -> dict[str, Any]:
    """Send a CSV, and exit with the service's explanation if it is refused."""
    address = f"{URL}{route}?{urllib.parse.urlencode(settings)}"
    request = urllib.request.Request(address, csv.read_bytes(), {"Content-Type": "text/csv"})
    if TOKEN:
        request.add_header("Authorization", f"Bearer {TOKEN}")
    try:
        with urllib.request.urlopen(request, timeout=90) as response:
            reply: dict[str, Any] = json.load(response)
            return reply
    except urllib.error.HTTPError as error:
        sys.exit(f"{route}: {json.load(error)['detail']}")


def main() -> None:
    trial = Path("examples/trial.csv")
    selection = post("/select", trial, label="cured")
    print("best terms:", *selection["ranking"][0]["terms"])

    fit = post("/fit", trial, formula="cured ~ log(dose) + age + smoker + ward", reference="ward=west")
    for weight in fit["weights"][1:]:
        if "odds_ratio" in weight:  # a reference level has none
            print(f"odds ratio of {weight['name']}: {weight['odds_ratio'][0]:.2f}")
    for _, cured in fit["forecasts"]:
        print(f"chance of a cure: {cured:.2f}")


if __name__ == "__main__":
    main()
