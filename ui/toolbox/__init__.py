"""The Processing provider. No widgets here: it also runs in qgis_process."""
