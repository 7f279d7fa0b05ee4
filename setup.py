from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["tfcgnn*"]), "tfcgnn.saved_models"],
    package_dir={"tfcgnn": "tfcgnn", "tfcgnn.saved_models": "saved_models"},
)
