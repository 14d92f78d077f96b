"""List the Universal Dependencies labels. Their order is part of the saved-model format."""

TAGS = (
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM",
    "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X",
)  # fmt: skip
RELATIONS = (
    "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf",
    "compound", "conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl",
    "fixed", "flat", "goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj",
    "obl", "orphan", "parataxis", "punct", "reparandum", "root", "vocative", "xcomp",
)  # fmt: skip
ROOT = RELATIONS.index("root")

# The tag of a token that belongs to no word.
NO_TAG = len(TAGS)
TAG_COUNT = len(TAGS) + 1

# Edge labels: SELF, then the relations (head to dependent), then their inverses.
SELF = 0
FORWARD = 1
INVERSE = FORWARD + len(RELATIONS)
EDGE_LABEL_COUNT = INVERSE + len(RELATIONS)
PADDING_LABEL = EDGE_LABEL_COUNT  # on no real edge: for the paper's Table 4


def tag_id(name: str) -> int:
    return TAGS.index(name if name in TAGS else "X")


def relation_id(name: str) -> int:
    """Return a relation's index, ignoring its subtype. An unknown relation counts as `dep`."""
    universal = name.partition(":")[0]
    return RELATIONS.index(universal if universal in RELATIONS else "dep")
