"""Word forms of the languages, other than English, that are written in the Latin script.

A word alone does not tell its language, and another language's stemmer would confuse unrelated English words. So every
Latin word is indexed by its English stem, and a memory that is recognised as German, say, also gets the German stems of
its words, as terms of their own. A query looks for each word's stem in every language that the index has.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from indexer.index.folding import composed, folded
from indexer.index.stemming import stem

LANGUAGE_PREFIX = "@"
"""With a language's name, the term that every memory in that language has. No word gives a term that starts so."""

# Frequent words of each language that are rare in English and in code.
_FUNCTION_WORDS = {
    "czech": "je se na že jsem jsme jsou není pro ale jak když nebo který která které už byl byla bylo proč také při",
    "danish": "og er ikke af på det den til jeg vi har skal kan fra hvad hvorfor efter blev være også nogle",
    "dutch": "de het een en niet van dat die zijn wij ik voor naar ook maar wordt worden deze hebben heeft waarom bij",
    "finnish": "ja ei että oli ovat mutta kun tämä myös miksi mikä kanssa jälkeen vielä ole olen voi jos",
    "french": "le la les un une des du de et est sont pas que qui pour dans sur avec nous vous je il ce cette ces "
    "au aux été à ont mais pourquoi",
    "german": "der die das den dem des ein eine einen einem einer und ist sind nicht ich wir mit für auf von zu zum "
    "zur im bei nach wird werden wurde wurden haben auch aber oder warum wie bitte noch alle sich",
    "hungarian": "az és egy nem hogy van volt meg ez csak már még vagy miért kell után",
    "indonesian": "yang dan di ke dari ini itu tidak untuk dengan sudah akan kami kita saya bisa pada karena",
    "italian": "il lo la le gli un una di del della delle dei degli che è sono non per con nel nella sul sulla "
    "abbiamo questo questa perché anche alla più",
    "norwegian": "og er ikke av på det den til jeg vi har skal kan fra hva hvorfor etter ble være også noen",
    "polish": "się nie na że jest są jak ale czy dla przez oraz już tylko dlaczego był była było po przy od",
    "portuguese": "um uma de da das dos na nas nos em que não é são para com por foi foram está estão mas também "
    "você ao pelo pela",
    "romanian": "și în este sunt nu cu pe la de un pentru că din fost dar după să",
    "spanish": "el la los las un una de del en que es está están para con por se al pero como cómo qué hay "
    "hemos esta este fue más también",
    "swedish": "och är inte av på det den att ett jag vi har ska kan från varför efter för också som",
    "turkish": "ve bir bu için ile değil çok daha neden nasıl ama sonra gibi olarak yok mı",
}
_LETTERS = {
    "czech": "ěřů",
    "danish": "æøå",
    "finnish": "ä",
    "french": "éèêçœ",
    "german": "äöüß",
    "hungarian": "őű",
    "italian": "àèìò",
    "norwegian": "æøå",
    "polish": "ąćęłńśźż",
    "portuguese": "ãõçê",
    "romanian": "ășț",
    "spanish": "áíóúñ¿¡",
    "swedish": "åäö",
    "turkish": "ğış",
}
_ENGLISH_WORDS = "the and of to is are was that this it with for not you we be have from what"
_WORD = re.compile(r"[a-zß-öø-ɏ]{3,}")
_LONGEST_WORD = 60
_SURE_CLUES = 4
_SHORT_TEXT_WORDS = 15
_MOST_LANGUAGES = 4


def _spellings(words: str) -> set[str]:
    return {*words.split(), *words.title().split()}


_ENGLISH = _spellings(_ENGLISH_WORDS)
_WORDS_OF = {language: _spellings(words) for language, words in _FUNCTION_WORDS.items()}
_ALL_WORDS = _ENGLISH.union(*_WORDS_OF.values())
_ALL_LETTERS = re.compile(f"[{''.join(_LETTERS.values())}]")


def languages_of(text: str, words: Sequence[str]) -> list[str]:
    """Return the languages that a text is most likely in: none for English or code, several if it is too short to tell.

    `words` is the text split at white space. A language's clues are its function words and its special letters.
    """
    found = _ALL_WORDS.intersection(words)
    letters = set() if text.isascii() else set(_ALL_LETTERS.findall(text))
    if found <= _ENGLISH and not letters:
        return []
    clues = Counter({language: len(found & known) for language, known in _WORDS_OF.items()})
    clues.update(language for language, own in _LETTERS.items() if not letters.isdisjoint(own))
    most = max(clues.values())
    # Code has the odd name such as `de` or `en`, whereas prose of any length has several clues.
    if most == 1 and len(words) > _SHORT_TEXT_WORDS:
        return []
    # English that is pasted into a message can outnumber the message's own words.
    if most < _SURE_CLUES and most <= len(found & _ENGLISH):
        return []
    return [language for language, count in clues.items() if count == most][:_MOST_LANGUAGES]


def language_terms(text: str, words: Sequence[str]) -> list[str]:
    """Return the terms that a memory gets for its language, beside those of `analysis.terms`."""
    found = []
    for language in languages_of(text, words):
        found.append(LANGUAGE_PREFIX + language)
        found += (stem_term(stem_in(word, language), language) for word in latin_words(text))
    return found


def latin_words(text: str) -> list[str]:
    """Return the words in the Latin script, in lower case and with their accents, which stemmers need."""
    return [word for word in _WORD.findall(composed(text).lower()) if len(word) <= _LONGEST_WORD]


@lru_cache(maxsize=20_000)
def stem_in(word: str, language: str) -> str:
    """Return a word's stem in a language, without accents."""
    return folded(stem(word, language))


def stem_term(word_stem: str, language: str) -> str:
    return f"~{language}:{word_stem}"
