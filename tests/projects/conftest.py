import pytest
from support import scripted

FRENCH = {
    "Open": "Ouvrir",
    "Close": "Fermer",
    "Save": "Enregistrer",
    "Delete": "Supprimer",
    "Print": "Imprimer",
    "Search": "Chercher",
    "Save all": "Tout enregistrer",
    "Close all": "Tout fermer",
    "Print all": "Tout imprimer",
    "Wait 5 seconds": "Patientez",
}
GERMAN = {"Open": "Öffnen", "Close": "Schließen", "Save": "Speichern"}


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(monkeypatch, tmp_path):
    scripted.install(monkeypatch, fr=scripted.certain(FRENCH), de=scripted.certain(GERMAN))
    monkeypatch.chdir(tmp_path)
