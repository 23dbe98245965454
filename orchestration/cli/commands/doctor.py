from dataclasses import asdict

import typer

from orchestration.cli.options import Json, Target, Vars, open_workspace, parse_variables
from orchestration.cli.output import plain, print_json, progress_display, styled

app = typer.Typer()


@app.command(epilog="Example: weir doctor --target prod")
def doctor(
    context: typer.Context, variables: Vars = None, target: Target = None, as_json: Json = False
) -> None:
    """List at once all that stops or changes the project under weir."""
    from dataclasses import replace

    from orchestration.runs.doctor import diagnose
    from orchestration.runs.host import Host
    from orchestration.runs.session import Session

    with progress_display() as progress:
        workspace = replace(open_workspace(context), target=target)
        problems = diagnose(Session(workspace, parse_variables(variables), None, Host(progress)))
    blocking = sum(problem.blocking for problem in problems)
    if as_json:
        print_json({"problems": [asdict(problem) for problem in problems]})
        raise typer.Exit(int(blocking > 0))
    for problem in problems:
        label = styled("STOPS", "red") if problem.blocking else styled("NOTE ", "yellow")
        lines = [
            *problem.cause.splitlines(),
            problem.place and f"in:  {problem.place}",
            problem.fix and f"fix: {problem.fix}",
        ]
        print(label, "\n      ".join(plain(line) for line in lines if line))
    stops = (
        f"{blocking} problem{' stops' if blocking == 1 else 's stop'} a run."
        if blocking
        else "Nothing found stops a run."
    )
    print(f"\n{stops}" if problems else stops)
    raise typer.Exit(int(blocking > 0))
