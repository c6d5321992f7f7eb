import pytest


@pytest.fixture
def put(tmp_path):
    """Write a file under the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def grid():
    """A short TextGrid from (name, labels) pairs. Labels last half a second each."""

    def text(*tiers):
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 99, "<exists>", len(tiers)]
        for name, labels in tiers:
            lines += ['"IntervalTier"', f'"{name}"', 0, 99, len(labels)]
            for index, label in enumerate(labels):
                lines += [index / 2, index / 2 + 0.5, '"' + label.replace('"', '""') + '"']
        return "".join(f"{line}\n" for line in lines)

    return text
