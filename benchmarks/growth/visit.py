"""Makes one site, uses it through every page, command and route, and prints the times as JSON."""

import argparse
import json
import os

import django

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--design", type=json.loads)
    parser.add_argument("--published")
    given = parser.parse_args()
    os.environ["ATTUNE_REPORT_PROCESSES"] = "0"  # so that one process does all the work
    django.setup()

    from benchmarks.growth import tour
    from benchmarks.growth.studies import Design

    whole = tour.of_summary(given.published) if given.published else tour.of(Design(**given.design))
    print(json.dumps(whole))
