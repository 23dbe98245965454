from calendar import monthrange

from orchestration.runners.sdk import Runner


def run(runner: Runner) -> None:
    year, months = runner.params["year"], runner.params["months"]
    runner.target.write({"month": month, "days": monthrange(year, month)[1]} for month in months)
