import pytest
import yaml
from support.apps import catalog_of, filled, states

from bleuprint.errors import InputError

SOURCE = """\
---
en:
  "yes": Yes please
  menu:
    open: 'Open'
    help: |
      Two
      lines
    order: :day
    precision: 3
  days: [~, Monday]
  files:
    zero: No files
    one: One file
    other: "%{count} files"
"""


def test_a_new_file_has_its_language_as_root_and_the_sources_styles(tmp_path):
    result = filled(catalog_of(tmp_path, "en.yml", SOURCE, None, "no"), lambda text: text.replace("O", "L'o"))
    expected = SOURCE.replace("en:\n", '"no":\n').replace("'Open'", "'L''open'").replace("One", "L'one")
    expected = expected.replace("    order: :day\n    precision: 3\n", "").replace("Monday", '"Monday"')
    assert result.decode() == expected


def test_an_existing_file_keeps_its_comments_and_indentation(tmp_path):
    target = "fr:\n    menu: # later\n    days: []\n    # old\n    files: Fichiers # all\n"
    assert filled(catalog_of(tmp_path, "en.yml", SOURCE, target), str).decode() == (
        'fr:\n    "yes": Yes please\n    menu: # later\n        open: \'Open\'\n        help: "Two\\nlines\\n"\n'
        "    days:\n        - ~\n        - Monday\n    # old\n    files: Fichiers # all\n"
    )


@pytest.mark.parametrize(
    "target",
    [
        "",
        "# none yet",
        "{}",
        "fr:",
        "fr: {}",
        "fr: ~\n",
        "fr: {b: {d: D}}",
        "fr:\n  a:\n  b: {c: , d: D}",
        "fr:\r  a: A\r",
    ],
)
def test_any_style_of_file_is_filled(tmp_path, target):
    result = filled(catalog_of(tmp_path, "en.yml", "en:\n  a: A\n  b:\n    c: C\n    d: D\n", target), str)
    assert yaml.safe_load(result) == {"fr": {"a": "A", "b": {"c": "C", "d": "D"}}}


def test_a_file_without_a_language_key_stays_so(tmp_path):
    assert (
        filled(catalog_of(tmp_path, "messages.en.yaml", "a: A\nid:\n  b: B\n"), str) == b"a: A\nid:\n  b: B\n"
    )


def test_aliases_are_followed_and_filled_at_their_anchor(tmp_path):
    source = "en:\n  a: &a\n    x: X\n    z: Z\n  b: *a\n  c:\n    <<: *a\n    w: W\n"
    catalog = catalog_of(tmp_path, "en.yml", source, "fr:\n  a: &a\n    x: ix\n  b: *a\n  c:\n    <<: *a\n")
    assert [key for key, state in states(catalog).items() if state == "missing"] == ["a.z", "c.z", "c.w"]
    group = {"x": "ix", "z": "Z"}
    assert yaml.safe_load(filled(catalog, str)) == {"fr": {"a": group, "b": group, "c": group | {"w": "W"}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases expand",
        ),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "aliases expand"),
        ("a: &a [*a]", "inside or before its anchor"),
        ("a: " + "[" * 60 + "]" * 60, "nested over 50 levels"),
        ("a: " + "[" * 100_000, "nest"),
        ("en:\n  a: A\n b: B", "en.yml:3: this is not valid YAML"),
        ("en:\n  a: \x01", "en.yml:2: this is not valid YAML"),
        ("en: {a: A}\nfr: {a: B}", "several languages"),
        ("- a\n- b", "not a mapping"),
        ("a: A\n---\nb: B", "more than one"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_catalog_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        catalog_of(tmp_path, "en.yml", content)
