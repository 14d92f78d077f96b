"""Generated text, weighted towards what trips tokenizers."""

from hypothesis import strategies as st

AWKWARD = [
    "The", "dog", "猫在睡觉", "เขาอยู่ที่เชียงใหม่", "للسوق", "Việt Nam", "Αθήνα", "Cafe\u0301", "…",
    "½", "５", "ﬁ", "🦩", "👩\u200d💻", "\u200b", "\ufeff", "\u00ad", "\x00", "\ud800", "▁", ").",
    "[SEP]", "</s>", "<mask>", " ", "  ", "\n", "\t", "\u00a0", "\u0301", "¨",
]  # fmt: skip

texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=12).map("".join)
