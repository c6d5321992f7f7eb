import pytest

from talkbits import train_syntax

# Model-written trees, with left recursion in NP and VP.
TREEBANK = """
(ROOT (S (NP-SBJ (PRP I)) (VP (VBP do) (RB n't) (VP (VB see) (NP (DT the) (NN dog)))) (. .)))
(ROOT (S (NP (PRP It)) (VP (VBZ 's) (NP (DT a) (ADJP (RB well) (HYPH -) (VBN known)) (NN dog))) (. !)))
(ROOT (S (INTJ (UH Um)) (, ,) (NP (PRP I)) (VP (MD can) (RB not) (VP (VB see) (NP (PRP it)))) (. .)))
(ROOT (S (NP (PRP I)) (VP (VBP ’m) (VP (VBG gon) (VP (TO na) (VP (VB walk))))) (. .)))
(ROOT (S (NP (NP (DT The) (NN dog)) (PP (IN in) (NP (DT the) (NN park)))) (VP (VBD saw) (NP (PRP it))) (. .)))
(ROOT (S (NP (PRP I)) (VP (VBD saw) (NP (NP (DT a) (NN saw)) (PP (IN in) (NP (DT the) (NN park))))) (. .)))
(ROOT (S (NP (PRP I)) (VP (VP (VBD saw) (NP (DT the) (NN dog))) (PP (IN in) (NP (DT a) (NN park)))) (. .)))
(ROOT (S (NP (NNP Mr.) (NNP Lee)) (, ,) (VP (VBD saw) (NP (DT a) (JJ non-stop) (NN walk))) (. .)))
(ROOT (S (S (NP (PRP I)) (VP (VBP walk))) (, ,) (CC and) (S (NP (PRP I)) (VP (VBP see))) (. .)))
"""


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("treebank") / "small.trees"
    path.write_text(TREEBANK, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def spoken(treebank):
    return train_syntax(treebank)


@pytest.fixture(scope="session")
def written(treebank):
    return train_syntax(treebank, as_written=True)


@pytest.fixture(scope="session")
def gum(data):
    return train_syntax(data / "gum" / "train.trees", as_written=True)
