"""Open corpora, fetched from their publishers. No checksums are published, so each file is read through."""

import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl
import requests

from talkbits.errors import TalkbitsError
from talkbits.execution.cache import cache_folder
from talkbits.files import PathLike, atomic_output
from talkbits.formats.sources import MEGABYTE, find_sources
from talkbits.progress import note, track
from talkbits.version import __version__

_SECONDS_TO_WAIT = 60


@dataclass(frozen=True)
class Dataset:
    addresses: tuple[str, ...]
    kept_as: str
    prepare: Callable[[list[Path], IO[bytes]], None]
    """Check the fetched files, and write what is kept."""
    licence: str
    citation: str


def download(name: str, *, folder: PathLike | None = None, mirror: str | None = None) -> Path:
    """The path of `ami`, `icsi`, `switchboard`, `gum` or `wikitext`, fetched unless it is there already.

    `mirror` is an address under which the publisher's files lie by their own names.
    """
    if (dataset := DATASETS.get(name.lower())) is None:
        raise TalkbitsError(f"There is no corpus {name!r} to download. Choose from {', '.join(DATASETS)}.")
    if mirror is not None:
        if not mirror.startswith(("http://", "https://")):
            raise TalkbitsError(
                f"--mirror is an address that begins with https:// or http://, not {mirror!r}."
            )
        addresses = tuple(
            f"{mirror.rstrip('/')}/{PurePosixPath(address).name}" for address in dataset.addresses
        )
        dataset = replace(dataset, addresses=addresses)
    note(f"Licence: {dataset.licence}")
    note(f"Cite: {dataset.citation}")
    target = (cache_folder() / "corpora" if folder is None else Path(folder).expanduser()) / dataset.kept_as
    if not target.is_file():
        with (
            atomic_output(target) as partial,
            tempfile.TemporaryDirectory(prefix=".partial-", dir=partial.parent) as scratch,
        ):
            fetched = [_fetch(address, Path(scratch)) for address in dataset.addresses]
            try:
                with partial.open("wb") as kept:
                    dataset.prepare(fetched, kept)
            except (TalkbitsError, pl.exceptions.PolarsError) as error:
                reason = str(error).replace(f"{scratch}/", "").partition("\n")[0]
                raise TalkbitsError(
                    f"{dataset.addresses[0]}: what came is not the corpus, and nothing was kept. {reason}"
                ) from error
    return target


def _fetch(address: str, folder: Path) -> Path:
    path = folder / PurePosixPath(address).name
    headers = {"User-Agent": f"talkbits/{__version__}", "Accept-Encoding": "identity"}
    try:
        with requests.get(address, headers=headers, stream=True, timeout=_SECONDS_TO_WAIT) as response:
            response.raise_for_status()
            size = response.headers.get("Content-Length", "")
            megabytes = math.ceil(int(size) / MEGABYTE) if size.isdecimal() else None
            with path.open("wb") as file:
                file.writelines(
                    track(response.iter_content(MEGABYTE), f"Fetching {path.name} (MB)", megabytes)
                )
    except requests.RequestException as error:
        raise TalkbitsError(
            f"{address}: could not be fetched ({error}). Nothing was kept. Try again, or fetch the corpus "
            "from its publisher and give talkbits that file."
        ) from error
    return path


def _archive_of(ending: str) -> Callable[[list[Path], IO[bytes]], None]:
    def keep(fetched: list[Path], kept: IO[bytes]) -> None:
        with find_sources(fetched, lambda name: name.endswith(ending)) as sources:
            if not sources:
                raise TalkbitsError(f"It holds no *{ending} file.")
        kept.write(fetched[0].read_bytes())

    return keep


def _gum_trees(fetched: list[Path], kept: IO[bytes]) -> None:
    """The trees of `const/`, but for those from Reddit, whose words are published as underscores."""
    with find_sources(fetched, lambda name: name.endswith(".ptb") and "_reddit_" not in name) as sources:
        # The repository's build folder holds a second copy.
        trees = [
            source
            for source in sources
            if source.path.parents[2].name == "members" and source.path.parent.name == "const"
        ]
        if not trees:
            raise TalkbitsError("It holds no const/*.ptb file.")
        kept.writelines(source.read_text().strip().encode() + b"\n\n" for source in trees)


def _wikitext_sentences(fetched: list[Path], kept: IO[bytes]) -> None:
    """WikiText has a paragraph a line, with punctuation and clitics split off. Make it running text."""
    text = pl.col("text").str.strip_chars()
    sentences = (
        text.filter((text != "") & ~text.str.starts_with("= "))
        .str.replace_all(r" @([-.,])@ ", "${1}")
        .str.replace_all(r" ('(?:s|t|re|ve|ll|d|m)|n't)\b", "${1}")
        .str.replace_all(r""" ([.?!]) ((?:" )?[A-Z])""", " ${1}\n${2}")
        .str.replace_all(r" ([,.;:?!)%])", "${1}")
        .str.replace_all("( ", "(", literal=True)
    )
    for path in fetched:
        for part in pl.read_parquet(path, columns=["text"], glob=False).iter_slices(100_000):
            kept.writelines(f"{paragraph}\n".encode() for paragraph in part.select(sentences).to_series())


_WIKITEXT = "https://huggingface.co/datasets/Salesforce/wikitext/resolve/main/wikitext-103-raw-v1"
DATASETS = {
    "ami": Dataset(
        ("https://groups.inf.ed.ac.uk/ami/AMICorpusAnnotations/ami_public_manual_1.6.2.zip",),
        "ami_public_manual_1.6.2.zip",
        _archive_of(".words.xml"),
        "CC BY 4.0, by the AMI Consortium.",
        "Carletta et al. (2005), The AMI Meeting Corpus: A Pre-announcement. MLMI.",
    ),
    "icsi": Dataset(
        ("https://groups.inf.ed.ac.uk/ami/ICSICorpusAnnotations/ICSI_core_NXT.zip",),
        "ICSI_core_NXT.zip",
        _archive_of(".words.xml"),
        "CC BY 4.0.",
        "Janin et al. (2003), The ICSI Meeting Corpus. ICASSP.",
    ),
    "switchboard": Dataset(
        ("http://www.isip.piconepress.com/projects/switchboard/releases/switchboard_word_alignments.tar.gz",),
        "switchboard_word_alignments.tar.gz",
        _archive_of("-word.text"),
        "ISIP's word alignments are reported to be free of restrictions. The audio is sold by the LDC.",
        "Godfrey, Holliman and McDaniel (1992), SWITCHBOARD: Telephone Speech Corpus for Research and "
        "Development. ICASSP; Deshmukh et al. (1998), Resegmentation of SWITCHBOARD. ICSLP.",
    ),
    "gum": Dataset(
        ("https://github.com/amir-zeldes/gum/archive/refs/heads/master.zip",),
        "gum.trees",
        _gum_trees,
        "annotations CC BY 4.0; the texts have their own licences, some non-commercial. See the "
        "licence file at https://github.com/amir-zeldes/gum.",
        "Zeldes (2017), The GUM Corpus: Creating Multilayer Resources in the Classroom. Language Resources "
        "and Evaluation 51.",
    ),
    "wikitext": Dataset(
        tuple(f"{_WIKITEXT}/train-0000{part}-of-00002.parquet" for part in range(2)),
        "wikitext-103.txt",
        _wikitext_sentences,
        "CC BY-SA, by Wikipedia's contributors.",
        "Merity, Xiong, Bradbury and Socher (2017), Pointer Sentinel Mixture Models. ICLR.",
    ),
}
