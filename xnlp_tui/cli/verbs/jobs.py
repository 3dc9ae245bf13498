from dataclasses import asdict

import click

from xnlp_tui.cli import flags
from xnlp_tui.cli.terminal import show, show_records, suggest
from xnlp_tui.core.events import notice
from xnlp_tui.render.parts.sheet import Printed
from xnlp_tui.render.parts.text import inert


@click.command()
@click.argument("action", metavar="[log|cancel|resume]", required=False, type=flags.choice("log", "cancel", "resume"))
@click.argument("job", required=False, type=int)
@flags.output_format("json", "jsonl")
def jobs(action: str | None, job: int | None, form: str) -> None:
    """List the detached jobs, or act on one.

    A job comes from `train --detach` or from the app. Jobs take turns, and go on after you log out. A failed or
    cancelled one resumes from its last epoch.
    """
    from xnlp_tui.jobs.job import find_job

    if action is None:
        _print_jobs(form)
    elif job is None:
        raise click.UsageError(f"Give the number of the job to {action}.")
    elif action == "log":
        print(inert(find_job(job).log()).plain, end="")
    else:
        found = find_job(job)
        (found.cancel if action == "cancel" else found.resume)()
        notice(f"job {job} is {found.status().state}")


def _print_jobs(form: str) -> None:
    from xnlp_tui.jobs.job import list_jobs
    from xnlp_tui.render.jobs import JOB_COLUMNS

    listed = list_jobs()
    if form != "table":
        records = (
            {
                "id": each.job.id,
                "created": each.order.created,
                "command": each.order.request.command(),
                **asdict(each.status),
            }
            for each in listed
        )
        show_records(records, form)
    elif listed:
        show(Printed(JOB_COLUMNS, listed))
    else:
        suggest("There are no jobs. To start one", "train", "train.csv", "--detach")
