"""The errors that talkbits raises on purpose."""


class TalkbitsError(Exception):
    """Bad input or settings. The message names the file, the place and the mend."""


class TooFewDataError(TalkbitsError):
    """The input is sound, but too small or too uniform for what was asked. Studies report this."""
