"""The metrics that need no model. This loads sacreBLEU, so import it on use."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import regex
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics import BLEU, CHRF

from frameworks.metrics.kinds import KINDS, Score
from frameworks.metrics.texts import CHINESE, Texts

# A run of letters, marks and digits. In a script without spaces, each character is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?V1)[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*"
    rf"|[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]*"
)


@lru_cache(maxsize=4096)
def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _words_signature(has_chinese: bool) -> str:
    return f"tok:unicode-words{',chinese-characters' * has_chinese}|case:lower"


class Lexical:
    batch_size = 500
    signature: str

    def score(self, batch: Sequence[Texts]) -> list[Score]:
        return [self._score(texts) for texts in batch]

    def _score(self, texts: Texts) -> Score:
        raise NotImplementedError


class Sacre(Lexical):
    """BLEU or chrF. Each reply's counts are kept, since a corpus figure comes from their sums.

    sacreBLEU gives those counts only through the private methods of its own bootstrap.
    """

    def __init__(self, name: str, has_chinese: bool = False) -> None:
        # Avoid sacreBLEU's default tokenizer, 13a, which leaves non-Latin punctuation attached to
        # words.
        bleu = partial(BLEU, tokenize="zh" if has_chinese else "intl", force=True)
        self._corpus = bleu() if name == "bleu" else CHRF()
        self._sentence = bleu(effective_order=True) if name == "bleu" else self._corpus
        self._corpus.num_refs = 1
        self.signature = str(self._corpus.get_signature())
        self._reference = lru_cache(maxsize=1)(self._read_reference)

    def _read_reference(self, reference: str) -> Any:
        return self._corpus._extract_reference_info([self._corpus._preprocess_segment(reference)])

    def _score(self, texts: Texts) -> Score:
        reply = self._corpus._preprocess_segment(texts.plain_reply)
        reference = self._reference(texts.plain_reference)
        counts = self._corpus._compute_segment_statistics(reply, reference)
        # The counts are copied, because sacreBLEU can change the list that it is given.
        return Score(self._sentence._compute_score_from_stats(list(counts)).score, terms=counts)


class RougeL(Lexical):
    """ROUGE-L: the F1 of the longest common subsequence of words.

    The rouge-score package gives the same values, but is far slower.
    """

    def __init__(self, has_chinese: bool = False) -> None:
        self.signature = f"rouge-l:f1|{_words_signature(has_chinese)}|stem:no"

    def _score(self, texts: Texts) -> Score:
        reply, reference = words_in(texts.plain_reply), words_in(texts.plain_reference)
        if not (reply and reference):
            return Score(None, f"The {'reference' if reply else 'reply'} has no words")
        return Score(2 * LCSseq.similarity(reply, reference) / (len(reply) + len(reference)))


class Distinct(Lexical):
    """The share of a reply's n-grams that are distinct.

    Each score keeps the reply's words, so that the share can also be computed over all replies.
    """

    def __init__(self, n: int, has_chinese: bool) -> None:
        self.n, self.signature = n, f"distinct:{n}|level:corpus|{_words_signature(has_chinese)}"

    def _score(self, texts: Texts) -> Score:
        words = words_in(texts.plain_reply)
        if not (found := list(zip(*(words[at:] for at in range(self.n)), strict=False))):
            return Score(None, f"The reply has {'only one word' if words else 'no words'}")
        return Score(len(set(found)) / len(found), terms=words)


class Length(Lexical):
    signature = "tok:spaces"

    def _score(self, texts: Texts) -> Score:
        return Score(len(texts.plain_reply.split()))


def scorer(name: str, texts: Iterable[Texts] = ()) -> Lexical:
    """Make one scorer for all of a study's texts, so that their counts can be summed."""
    has_chinese = any(KINDS[name].script(one) == CHINESE for one in texts)
    if name in ("bleu", "chrf"):
        return Sacre(name, has_chinese)
    if name.startswith("distinct_"):
        return Distinct(int(name[-1]), has_chinese)
    return RougeL(has_chinese) if name == "rouge_l" else Length()
