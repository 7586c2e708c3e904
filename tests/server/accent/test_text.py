import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.accent.expected import expect
from earmark.accent.moras import Phrase, notation, sounds, split_moras
from earmark.errors import EarmarkError


def reading(*arguments, **options):
    return notation(expect(*arguments, **options).phrases)


def test_the_dictionary_tells_homophones_apart():
    assert [reading(f"{word}を") for word in "箸橋端"] == ["ハ'シヲ/", "ハシ'ヲ/", "ハシヲ/"]


@pytest.mark.parametrize(
    "text",
    [
        "ﾊﾞｽで３分です｡",
        "\ufeff バスで3分です。\r\n",
        "ハ\u3099スで三分です。",
        "「バスで3分です。」",
    ],
)
def test_text_reads_alike_however_it_is_typed(text):
    assert reading(text) == reading("バスで3分です。") == "バ'スデ/サ'ンプンデス/"


@pytest.mark.parametrize(
    "moras",
    [
        "キョ ー ワ",
        "キョ,ー,ワ",
        '["キョ", "ー", "ワ"]',
        "['キョ', 'ー', 'ワ']",
        "きょーわ",
        "ｷｮｰﾜ",
    ],
)
def test_moras_read_alike_however_they_are_listed(moras):
    phrases, source = expect(kana=moras)
    assert [mora for phrase in phrases for mora in phrase.moras] == ["キョ", "ー", "ワ"]
    assert source == "guessed"


def test_sounds():
    spoken = ["".join(pair) for pair in sounds(split_moras("シャッフィーンツヴォウェヂ"))]
    assert spoken == ["sha", "cl", "fi", "i", "N", "tsu", "bo", "we", "ji"]


@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(["カ", "キョ", "ン", "ー"]), min_size=1),
            st.integers(0, 9),
            st.booleans(),
        ),
        min_size=1,
    )
)
def test_a_reading_sent_back_gives_the_same_phrases(drawn):
    phrases = [Phrase("".join(m), tuple(m), min(n, len(m)), pause) for m, n, pause in drawn]
    again, source = expect(kana=notation(phrases))
    assert (again[:-1], again[-1].accent, source) == (phrases[:-1], phrases[-1].accent, "given")


def test_accents_overrule_the_dictionary():
    assert reading("箸を使う", accents="2,") == "ハシ'ヲ/ツカウ/"


@pytest.mark.parametrize("ending", ["。", "、", ""])
def test_no_part_of_a_long_passage_is_lost(ending):
    phrases = expect(f"雨が降ります{ending}" * 900).phrases
    assert sum(len(phrase.moras) for phrase in phrases) == pytest.approx(
        900 * 7, abs=0 if ending else 30
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"text": "Good morning"}, "not Japanese"),
        ({"text": "你好，今天天气很好"}, "not Japanese"),
        ({"text": "안녕하세요"}, "not Japanese"),
        ({"text": "。。"}, "nothing"),
        ({"kana": "雨"}, "must be kana"),
        ({"kana": "ア'メ'ガ"}, "takes one"),
        ({}, "text or moras"),
        ({"text": "雨", "kana": "アメ"}, "text or moras"),
        ({"text": "雨", "accents": "1,0"}, "2 places for 1 phrases"),
        ({"text": "雨", "accents": "3"}, "0 to 2"),
        ({"text": "雨" * 20_001}, "limit"),
    ],
)
def test_bad_text_is_explained(given, cause):
    with pytest.raises(EarmarkError, match=cause):
        expect(**given)
