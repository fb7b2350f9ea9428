"""`roya report`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.display import errors, results
from app.cli.groups import Service
from app.cli.options import given


def report(
    job: Annotated[str, typer.Argument(help="A job's or a model's ID, an alias, or 'latest'.")] = "latest",
    output: Annotated[Path, options.output_file("The HTML file.")] = Path("report.html"),
    charts: options.Charts = None,
    chart_format: options.ChartFormat = "svg",
    model: Annotated[str | None, typer.Option(help="Another of the job's models.", show_default="the best")] = None,
    *,
    service: Service,
) -> None:
    """Write a training or a classification as one page, to read, print or send."""
    with service.connected(workers=False) as client:
        if not job.startswith("job_"):
            found = flows.find_model(client, model or job)
            job = found["provenance"]["job_id"]
            model = found["id"]
        path = f"/v1/jobs/{job}"
        choice = given(model=model)
        results.print(*client.call("GET", f"{path}/summary", params=choice)["sentences"], sep="\n")
        with errors.status("Drawing the charts"):
            flows.download(client, f"{path}/report", output, **choice)
        if charts:
            flows.save_charts(client, job, charts, chart_format, **choice)
