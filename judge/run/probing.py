"""A live audit: each judge, under each rubric, on probes made from the study's own answers."""

from judge.assessors.judges.asking import Brief
from judge.assessors.judges.kinds import build_judge
from judge.assessors.probes import ORIGINAL, audited_judges, probe_calls
from judge.assessors.showing import Showing, Shown
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.jobs import Job
from judge.records.verdicts import Verdict
from judge.run.answering import Answering
from judge.run.assessments import ShownPair, verdict_on
from judge.run.connection import connected
from judge.run.work import OnProgress
from judge.study.schedule import shuffled
from synthesis.core.errors import Halt


async def run_probes(inputs: Inputs, run: RunFolder, on_progress: OnProgress | None) -> None:
    """Make the answers and the probe calls that the audit's folder still lacks."""
    study, showing = inputs.study, Showing(run)
    answering = Answering(inputs, inputs.tasks, run, study.gate)
    is_judged = all(run.verdicts.succeeded(job) for job, _ in probe_calls(run))
    if not answering.pending and is_judged and not run.stop:
        return
    async with connected(inputs, run, on_progress) as (client, workers):
        await answering.check_before_spending(client)
        client.expect([*answering.models(), *((m, "judge") for m in study.judge.model_specs)])
        await answering.write(client, workers)
        if not (probes := dict(probe_calls(run))):
            raise Halt("There is no answer to make probes from.", "See answers.jsonl for why.")
        entries = study.judge.by_label()
        judges = {
            label: build_judge(entries[name], Brief.of_run(run, rubric), client, inputs.code)
            for label, (name, rubric) in audited_judges(run).items()
        }

        async def compare(job: Job) -> Verdict:
            probe = probes[job]
            texts = {ORIGINAL: probe.original, probe.name: probe.spoiled}
            first, second = (Shown.plain(texts[side]) for side in (job.first, job.second))
            pair = ShownPair(showing.task(job.task), first, second)
            return await verdict_on(job, judges[job.judge], pair)

        pending = [job for job in shuffled(probes, study.seed) if not run.verdicts.succeeded(job)]
        await workers.run("probes", pending, compare, run.verdicts.append)
