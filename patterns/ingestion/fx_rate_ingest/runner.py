from orchestration.errors import did_you_mean
from orchestration.runners import ecb
from orchestration.runners.download import download, shown
from orchestration.runners.sdk import Runner, RunnerError


def run(runner: Runner) -> None:
    params = runner.params
    if url := params["url"]:
        origin, content = shown(url), download(url, params["request_timeout_seconds"], params["retries"])
    else:
        origin, content = params["path"], runner.files[0].read_bytes()
    rates = ecb.read_rates(content, origin, params.get("read"), runner.log.warning)
    known = {currency for _, currency in rates}
    wanted = {code.upper() for code in params["currencies"]} - {ecb.BASE} or known
    if missing := sorted(wanted - known):
        raise RunnerError(
            f"There is no rate for {missing[0]}.", place=origin, fix=did_you_mean(missing[0], known)
        )
    rows = [
        {"rate_date": day, "base_currency": ecb.BASE, "currency": currency, "rate": rate}
        for (day, currency), rate in sorted(rates.items())
        if currency in wanted
    ]
    runner.target.write(rows)
    runner.metric("rates", len(rows))
    runner.metric("currencies", len(wanted))
    runner.metric("latest_date", str(rows[-1]["rate_date"]))
    runner.lineage.rows()
    for name in runner.target.columns:
        runner.lineage.column(name)
