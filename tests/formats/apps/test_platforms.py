"""What we write, as the platforms' own tools read it. A test is skipped where its tool is not installed."""

import json
import re
import shutil
import subprocess

import pytest
from support.apps import AWKWARD, catalog_of, filled
from support.catalogs import opened
from support.reading import written

from bleuprint.formats.catalogs.entries import Edit

KEYS = [f"k{number:02}" for number in range(len(AWKWARD))]
SOURCES = {
    "en.json": json.dumps(dict.fromkeys(KEYS, "Text")),
    "a.xcstrings": json.dumps({"strings": {key: {} for key in KEYS}}),
    "a.strings": "".join(f'"{key}" = "Text";\n' for key in KEYS),
    "a.properties": "".join(f"{key} = Text\n" for key in KEYS),
    "a.xml": "<resources>\n"
    + "".join(f'<string name="{key}">Text</string>\n' for key in KEYS)
    + "</resources>",
    **{
        f"{name}.yml": "en:\n" + "".join(f"  {key}: {text}\n" for key in KEYS)
        for name, text in {
            "plain": "Text",
            "single": "'Text'",
            "block": "|\n    Text",
            "folded": ">-\n    Text",
        }.items()
    },
}
JAVA = """
public class Show { public static void main(String[] paths) throws Exception {
    var bundle = new java.util.PropertyResourceBundle(new java.io.FileInputStream(paths[0]));
    for (var key : new java.util.TreeSet<>(bundle.keySet())) {
        var text = key.startsWith("k") ? bundle.getString(key) : java.text.MessageFormat.format(bundle.getString(key), "X");
        System.out.println(java.util.HexFormat.of().formatHex(text.getBytes("UTF-8")));
}}}
"""


def awkward_file(folder, name):
    catalog = catalog_of(folder, name, SOURCES[name])
    content = catalog.write({key: Edit((text,)) for key, text in zip(KEYS, AWKWARD, strict=True)})
    return written(folder, f"values/{name}", content)


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("name", SOURCES)
def test_awkward_targets_are_read_back(tmp_path, name):
    path = awkward_file(tmp_path, name)
    assert [entry.targets[0] for entry in opened(tmp_path / name, "fr", path)[0].entries] == AWKWARD


def test_ruby_reads_the_yaml(tmp_path):
    paths = [awkward_file(tmp_path, name) for name in SOURCES if name.endswith(".yml")]
    script = "puts ARGV.map { |path| YAML.load_file(path)['fr'].values }.to_json"
    assert json.loads(output_of("ruby", "-ryaml", "-rjson", "-e", script, *paths)) == [AWKWARD] * len(paths)


def test_java_reads_the_properties(tmp_path):
    path = awkward_file(tmp_path, "a.properties")
    pattern = filled(catalog_of(tmp_path, "b.properties", "p={0} in '{'"), lambda text: f"l'a 'b' {text}")
    path.write_bytes(path.read_bytes() + pattern)
    lines = output_of("java", "-XX:TieredStopAtLevel=1", written(tmp_path, "Show.java", JAVA), path).split()
    assert [bytes.fromhex(line).decode() for line in lines] == [*AWKWARD, "l'a 'b' X in {"]


def test_aapt_reads_the_android_xml(tmp_path):
    output_of("aapt2", "compile", awkward_file(tmp_path, "a.xml"), "-o", tmp_path)
    dump = output_of("aapt2", "dump", "apc", tmp_path / "values_a.arsc.flat")
    shown = sorted(re.findall(r'string/(k\d+)\s+\(\) "(.*?)" src=', dump, re.DOTALL))
    assert [re.sub(r"\n {8,}", "\n", text) for _, text in shown] == AWKWARD
