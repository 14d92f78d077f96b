"""Apply the cleaning steps in order, as far as a model's `clean` setting allows."""

from dataclasses import dataclass
from typing import Literal

from cosy.text.cleaning.characters import normalise_characters
from cosy.text.cleaning.markup import strip_markup
from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.spelling import correct_typos, restore_accents, restore_case
from cosy.text.lexicon import Lexicon


def visible_text(text: str, *, marks_quotes: bool = False) -> CleanText:
    """Return what a reader sees: no markup, no invisible characters, and one form for the rest."""
    clean = normalise_characters(strip_markup(CleanText(text), marks_quotes=marks_quotes))
    return clean.part(0, len(clean.text))


@dataclass(frozen=True)
class Cleaner:
    level: bool | Literal["characters"]
    lexicon: Lexicon

    def visible(self, text: str) -> CleanText:
        if self.level is True:
            return visible_text(text)
        return normalise_characters(CleanText(text)) if self.level else CleanText(text)

    def truecased(self, clean: CleanText) -> CleanText:
        return restore_case(clean, self.lexicon) if self.level is True else clean

    def respelled(self, clean: CleanText) -> CleanText:
        """Restore case and accents, and correct typos. This would harm names, so spans skip it."""
        if self.level is not True:
            return clean
        clean = restore_accents(restore_case(clean, self.lexicon), self.lexicon)
        return correct_typos(clean, self.lexicon)
