"""Package layout. The stage scripts and run.sh enter the package through symlinks."""

from setuptools import find_packages, setup

setup(
    package_dir={"": "utils"},
    packages=find_packages("utils"),
    package_data={
        "uttprep": ["run.sh", "py.typed", "**/*.toml", "**/*.html", "**/*.css", "**/*.js"],
        "uttprep.alignment": ["seed_model.npz"],
        "uttprep.local": ["demo_corpus/*"],
    },
)
