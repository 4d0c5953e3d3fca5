import pytest

from bleuprint.languages.inflection import fits_number
from bleuprint.languages.tags import english_name, is_common_language, language_of, matching, standard_tag

NLLB = """acm_Arab arb_Arab arb_Latn ary_Arab azb_Arab azj_Latn deu_Latn eng_Latn ind_Latn jpn_Jpan kor_Hang min_Latn
nno_Latn nob_Latn pes_Arab por_Latn prs_Arab srp_Cyrl tgl_Latn yue_Hant zho_Hans zho_Hant zsm_Latn""".split()  # noqa: SIM905
MBART = ["ar_AR", "de_DE", "en_XX", "ja_XX", "ko_KR", "pt_XX", "zh_CN"]
MARIAN = ["cmn", "cmn_Hans", "cmn_Hant", "pob", "por", "srp_Cyrl", "srp_Latn", "wuu", "yue_Hant"]


@pytest.mark.parametrize(
    ("codes", "meant"),
    [
        (
            NLLB,
            {
                "zh-CN": "zho_Hans",
                "zh": "zho_Hans",
                "zh-TW": "zho_Hant",
                "zh-HK": "zho_Hant",
                "yue": "yue_Hant",
            },
        ),
        (
            NLLB,
            {"ar": "arb_Arab", "ar-SA": "arb_Arab", "ary": "ary_Arab", "fa": "pes_Arab", "fa-AF": "prs_Arab"},
        ),
        (NLLB, {"no": "nob_Latn", "nb-NO": "nob_Latn", "nn": "nno_Latn", "ms": "zsm_Latn", "az": "azj_Latn"}),
        (
            NLLB,
            {
                "ko-KR": "kor_Hang",
                "ja-JP": "jpn_Jpan",
                "German": "deu_Latn",
                "fil": "tgl_Latn",
                "tl": "tgl_Latn",
            },
        ),
        (NLLB, {"sr": "srp_Cyrl", "sr-Latn": None, "sr@latin": None, "Chinese (Traditional)": "zho_Hant"}),
        (
            MBART,
            {
                "zh": "zh_CN",
                "zh-Hans": "zh_CN",
                "zh-TW": None,
                "yue": None,
                "en-GB": "en_XX",
                "ar-EG": "ar_AR",
            },
        ),
        (
            MARIAN,
            {
                "pt-BR": "pob",
                "pt": "por",
                "pt-PT": "por",
                "Portuguese (Brazil)": "pob",
                "sr-Latn-RS": "srp_Latn",
            },
        ),
        (MARIAN, {"zh": "cmn", "zh-CN": "cmn_Hans", "zh_TW": "cmn_Hant", "sr-RS": "srp_Cyrl"}),
        (["sr", "zh", "no"], {"sr-Latn": None, "zh-TW": None, "zh-CN": "zh", "nb": "no", "src": None}),
    ],
)
def test_a_tag_finds_its_one_code_and_never_another_script(codes, meant):
    assert {wanted: matching(wanted, codes) for wanted in meant} == {
        wanted: [code] if code else [] for wanted, code in meant.items()
    }


def test_regions_that_fit_equally_are_all_returned():
    assert matching("pt", ["pt-BR", "es", "pt-PT"]) == ["pt-BR", "pt-PT"]
    assert matching("en-US", ["en-GB", "fr"]) == ["en-GB"]


def test_standard_tags():
    tags = {
        "zho_Hans": "zh-Hans",
        "deu_Latn": "de",
        "German": "de",
        "en_XX": "en",
        "ar_AR": "ar",
        "pob": "pt-BR",
    }
    tags |= {
        "pt_br": "pt-BR",
        "sr@latin": "sr-Latn",
        "arb_Arab": "ar",
        "es-419": "es-419",
        "side_a": "side-a",
    }
    assert {tag: standard_tag(tag) for tag in tags} == tags


def test_names_and_codes():
    assert [language_of(tag) for tag in ("pob", "zh-Hant-TW", "French (Canada)", "txt2", "")] == [
        "pt",
        "zh",
        "fr",
        None,
        None,
    ]
    assert english_name("el-GR") == "Greek"
    assert all(map(is_common_language, ("zh-Hant-TW", "es-419", "sr@latin")))
    assert not any(map(is_common_language, ("to-do-list", "txt")))


@pytest.mark.parametrize(
    ("form", "noun", "is_plural", "fits"),
    [
        ("Restriktionen", "Restriktion", True, True),
        ("Auslöser", "Auslöser", True, True),
        ("Kreditor", "Kreditor", True, False),
        ("Belegs", "Beleg", True, False),
        ("Analyse", "Analysen", True, False),
        ("Belege", "Beleg", False, False),
    ],
)
def test_a_german_noun_keeps_its_number(form, noun, is_plural, fits):
    assert fits_number(form, noun, is_plural) == fits
