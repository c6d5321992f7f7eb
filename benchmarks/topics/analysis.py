"""Whole analyses from a cold cache, beside KenLM and lme4 doing a part of the same work."""

import shutil
from collections.abc import Iterator

import talkbits
from benchmarks.corpora import ami, background, kenlm_trigram
from benchmarks.harness import TALKBITS, Bench, Row, Timing, time_command, time_python

# lme4 would take hours over all the models, so it is stopped once it has had this many times our whole run.
_PATIENCE = 3


def run(bench: Bench) -> Iterator[Row]:
    out = bench.scratch / "out"
    if bench.size == "small":
        time_command([*TALKBITS, "demo", "-o", out])
        yield Row("--help", "", "command", time_command([*TALKBITS, "--help"]))
        yield Row("demo", "6,000 words with audio", "command", time_command([*TALKBITS, "demo", "-o", out]))
        yield Row("demo", "6,000 words with audio", "Python", time_python(_demo, out))
        return
    feature, options = "analyze --only durations", ["--only", "durations", "-o", out]
    if bench.size == "tenfold":
        command = ["analyze", ami(bench), "--background", bench.data / "wikipedia", *options]
        yield Row(feature, "AMI ten times, Wikipedia", "command", time_command([*TALKBITS, *command]))
        return
    inputs = [bench.data / "ami.tar.xz", "--background", background(bench)]
    yield Row(
        "analyze", "AMI, Wikipedia", "command", time_command([*TALKBITS, "analyze", *inputs, "-o", out])
    )
    ours = time_command([*TALKBITS, "analyze", *inputs, *options])
    yield Row(feature, "AMI, Wikipedia", "command", ours)
    if shutil.which("Rscript") and (peer := kenlm_trigram(bench, background(bench))):
        patience = _PATIENCE * ours.seconds
        script = 'timeout "$0" Rscript "$1" > /dev/null; status=$?; [ $status = 124 ] || exit $status'
        lme4 = time_command(["bash", "-c", script, f"{patience:.0f}", out / "R" / "refit.R"])
        both = Timing(peer.seconds + lme4.seconds, max(peer.peak_mb, lme4.peak_mb))
        ending = "stopped unfinished" if lme4.seconds >= patience - 1 else "finished"
        yield Row(
            feature, "AMI, Wikipedia", "KenLM, lme4", both, f"the trigram and regressions only; {ending}"
        )


def _demo(out):
    demo = talkbits.demo
    return lambda: len(demo(out).findings)
