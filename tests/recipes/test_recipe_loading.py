import pytest

from bleuprint import BleuprintError
from bleuprint.recipes.loading import load_recipe


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (
            '[[phases]]\nname = "a"\n\n[phases.debleu]\nfed = "soft"\n',
            {},
            r"r.toml:5: phases.1.debleu.fed: .*did you mean 'feed'",
        ),
        (
            '[model]\nkind = "lstm"\nhidden = 0\n[[phases]]\nname = "a"\ndebleu = {}',
            {},
            r"r.toml:3: model.hidden: .*greater than 0",
        ),
        ("seed = 1\nsteps = = 2\n", {}, r"r.toml:2: this is not valid TOML"),
        ('[[phases]]\nname = "a"\n', {}, r"r.toml:1: phases.1: a phase needs a table"),
        ("format = 2\n", {}, r"r.toml: has format 2"),
        ('[[phases]]\nname = "a"\ndebleu = {}', {"phases.a.debleu.mask": "0:1"}, r"^phases.1.debleu.mask: "),
        ('[[phases]]\nname = "a"\ndebleu = {}', {"phases.b.share": 1}, r"unknown phase 'b'; choose from a"),
    ],
)
def test_a_fault_in_a_recipe_is_located(text, changes, message, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(BleuprintError, match=message):
        load_recipe(tmp_path / "r.toml", changes)


def test_another_kind_of_model_does_not_inherit_a_built_in_recipes_settings():
    assert load_recipe("lstm", {"model.hidden": 8}).model.layer_norm
    assert load_recipe("lstm", {"model.kind": "transformer"}).model == load_recipe("transformer", {}).model


def test_the_callers_tables_stay_as_they_were():
    model = {"kind": "lstm", "hidden": 32}
    assert load_recipe("lstm", {"model": model, "model.hidden": 64}).model.hidden == 64
    assert model == {"kind": "lstm", "hidden": 32}
