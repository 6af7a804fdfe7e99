"""Hand the metadata in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

parser = ConfigParser(interpolation=None)
parser.read_string(Path(__file__).with_name("settings.ini").read_text(encoding="utf-8"))
settings = parser["DEFAULT"]
dask = settings["dask_requirements"].split()

setup(
    author=settings["author"],
    license_expression=settings["license"],
    keywords=settings["keywords"].split(),
    python_requires=">=" + settings["min_python"],
    install_requires=settings["requirements"].split(),
    extras_require={"dask": dask, "dev": dask + settings["dev_requirements"].split()},
)
