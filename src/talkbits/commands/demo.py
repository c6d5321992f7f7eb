"""An analysis of the synthetic dialogues that come with the package."""

from pathlib import Path

from talkbits.commands.analyze import analyze
from talkbits.commands.output import Results
from talkbits.files import PathLike

CORPUS = Path(__file__).parents[1] / "demo_corpus" / "dialogues"
BACKGROUND = CORPUS.parent / "background.txt"


def demo(output: PathLike | None = None) -> Results:
    """`analyze` on synthetic dialogues with audio, in which effects were planted."""
    # Two folds in place of four spare a fifth of the demo's time.
    return analyze(CORPUS, output, background=BACKGROUND, prosody_folds=2)
